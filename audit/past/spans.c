/* SPDX-License-Identifier: BSD-2-Clause */
/* Union, intersection and difference of sets of times. */
#include "audit/past/spans.h"

#include <stdlib.h>

void spans_add(struct buf *spans, struct span span)
{
	size_t count = BUF_COUNT(spans, struct span);
	struct span *last = count ? &BUF_ITEMS(spans, struct span)[count - 1] : NULL;

	if (span.from >= span.until)
		return;
	if (!last || span.from < last->from || span.from > last->until)
		*PUSH(spans, struct span) = span;
	else if (span.until > last->until)
		last->until = span.until;
}

void spans_add_all(struct buf *spans, const struct buf *more)
{
	FOR_EACH(const struct span, span, more)
		spans_add(spans, *span);
}

bool spans_close(struct buf *spans, int64_t time)
{
	size_t count = BUF_COUNT(spans, struct span);
	struct span *last = count ? &BUF_ITEMS(spans, struct span)[count - 1] : NULL;

	if (!last || last->until != FOREVER)
		return false;
	last->until = time;
	if (last->from >= time)
		buf_truncate(spans, (count - 1) * sizeof(*last));
	return true;
}

static int compare_starts(const void *first, const void *second)
{
	const struct span *a = first, *b = second;

	return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->change, b->change);
}

void spans_tidy(struct buf *spans)
{
	struct span *items = BUF_ITEMS(spans, struct span);
	size_t count = BUF_COUNT(spans, struct span), kept = 0;

	if (count < 2)
		return;
	qsort(items, count, sizeof(*items), compare_starts);
	for (size_t i = 1; i < count; i++) {
		if (items[i].from > items[kept].until)
			items[++kept] = items[i];
		else if (items[i].until > items[kept].until)
			items[kept].until = items[i].until;
	}
	buf_truncate(spans, (kept + 1) * sizeof(*items));
}

static int compare_with_end(const void *time, const void *span)
{
	return *(const int64_t *)time >= ((const struct span *)span)->until ? 1 : -1;
}

const struct span *spans_find(const struct buf *spans, int64_t from, int64_t until)
{
	const struct span *items = BUF_ITEMS(spans, const struct span);
	size_t count = BUF_COUNT(spans, struct span);
	size_t at = lower_bound(&from, items, count, sizeof(*items), compare_with_end);

	return at < count && items[at].from < until ? &items[at] : NULL;
}

static const struct span *next_within(const struct buf *spans, const struct span *span,
				      int64_t until)
{
	const struct span *end =
		BUF_ITEMS(spans, const struct span) + BUF_COUNT(spans, struct span);

	return span + 1 < end && span[1].from < until ? span + 1 : NULL;
}

void spans_intersect(const struct buf *a, const struct buf *b, struct buf *out)
{
	const struct buf *shorter = a->length <= b->length ? a : b, *longer = shorter == a ? b : a;

	FOR_EACH(const struct span, one, shorter) {
		for (const struct span *other = spans_find(longer, one->from, one->until); other;
		     other = next_within(longer, other, one->until)) {
			struct span both = one->from > other->from ? *one : *other;

			both.until = one->until < other->until ? one->until : other->until;
			spans_add(out, both);
		}
	}
}

void spans_subtract(const struct buf *a, const struct buf *b, struct buf *out)
{
	FOR_EACH(const struct span, span, a) {
		struct span rest = *span;

		for (const struct span *hole = spans_find(b, span->from, span->until); hole;
		     hole = next_within(b, hole, span->until)) {
			spans_add(out, (struct span){ rest.from, hole->from, rest.change });
			rest = (struct span){ hole->until, span->until, 0 };
		}
		spans_add(out, rest);
	}
}
