/* SPDX-License-Identifier: BSD-2-Clause */
/* Union, intersection and difference of sets of times. */
#include "audit/past/spans.h"

#include <stdlib.h>

void spans_add(struct spans *spans, struct span span)
{
	struct span *last = array_last(spans);

	if (span.from >= span.until)
		return;
	if (!last || span.from < last->from || span.from > last->until)
		push(spans, span);
	else if (span.until > last->until)
		last->until = span.until;
}

void spans_add_all(struct spans *spans, const struct spans *more)
{
	array_for_each(span, more)
		spans_add(spans, *span);
}

bool spans_close(struct spans *spans, int64_t time)
{
	struct span *last = array_last(spans);

	if (!last || last->until != FOREVER)
		return false;
	last->until = time;
	if (last->from >= time)
		spans->count--;
	return true;
}

static int compare_starts(const void *first, const void *second)
{
	const struct span *a = first, *b = second;

	return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->change, b->change);
}

void spans_tidy(struct spans *spans)
{
	struct span *items = spans->items;
	size_t count = spans->count, kept = 0;

	if (count < 2)
		return;
	array_sort(spans, compare_starts);
	for (size_t i = 1; i < count; i++) {
		if (items[i].from > items[kept].until)
			items[++kept] = items[i];
		else if (items[i].until > items[kept].until)
			items[kept].until = items[i].until;
	}
	spans->count = kept + 1;
}

static int compare_with_end(const void *time, const void *span)
{
	return *(const int64_t *)time >= ((const struct span *)span)->until ? 1 : -1;
}

const struct span *spans_find(const struct spans *spans, int64_t from, int64_t until)
{
	size_t at = array_position(spans, &from, compare_with_end);

	return at < spans->count && spans->items[at].from < until ? &spans->items[at] : NULL;
}

static const struct span *next_within(const struct spans *spans, const struct span *span,
				      int64_t until)
{
	const struct span *end = spans->items + spans->count;

	return span + 1 < end && span[1].from < until ? span + 1 : NULL;
}

void spans_intersect(const struct spans *a, const struct spans *b, struct spans *out)
{
	const struct spans *shorter = a->count <= b->count ? a : b, *longer = shorter == a ? b : a;

	array_for_each(one, shorter) {
		for (const struct span *other = spans_find(longer, one->from, one->until); other;
		     other = next_within(longer, other, one->until)) {
			struct span both = one->from > other->from ? *one : *other;

			both.until = one->until < other->until ? one->until : other->until;
			spans_add(out, both);
		}
	}
}

void spans_subtract(const struct spans *a, const struct spans *b, struct spans *out)
{
	array_for_each(span, a) {
		struct span rest = *span;

		for (const struct span *hole = spans_find(b, span->from, span->until); hole;
		     hole = next_within(b, hole, span->until)) {
			spans_add(out, (struct span){ rest.from, hole->from, rest.change });
			rest = (struct span){ hole->until, span->until, 0 };
		}
		spans_add(out, rest);
	}
}
