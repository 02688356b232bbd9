/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds split hosts. */
#include "audit/past/splits.h"

#include <stddef.h>
#include <stdlib.h>

#include "lib/base/text.h"

struct host_stints {
	const char *host;  /* the key in its pool */
	struct buf stints; /* of const struct stint * */
};

static int compare_starts(const void *a, const void *b)
{
	return COMPARE((*(const struct stint *const *)a)->from,
		       (*(const struct stint *const *)b)->from);
}

static void note_split(struct splits *splits, const struct stint *earlier,
		       const struct stint *later)
{
	const struct party *a = earlier->state->party, *b = later->state->party;
	struct split key = { .host = later->label->host,
			     .tenants = { a->number < b->number ? a : b,
					  a->number < b->number ? b : a } };
	struct split *split =
		pool_add(&splits->pool, &key, offsetof(struct split, spans), sizeof(key));
	struct span both = stint_span(later);

	if (!split->spans.length)
		*PUSH(&splits->items, struct split *) = split;
	both.until = earlier->until < both.until ? earlier->until : both.until;
	spans_add(&split->spans, both);
}

static void search_host(struct splits *splits, struct buf *list)
{
	const struct stint **stints = BUF_ITEMS(list, const struct stint *);
	size_t count = BUF_COUNT(list, const struct stint *);

	qsort(stints, count, sizeof(const struct stint *), compare_starts);
	for (size_t i = 0; i < count; i++)
		for (size_t k = i + 1; k < count && stints[k]->from < stints[i]->until; k++)
			if (stints[k]->state->party != stints[i]->state->party)
				note_split(splits, stints[i], stints[k]);
}

static int compare_splits(const void *first, const void *second)
{
	const struct split *a = *(struct split *const *)first, *b = *(struct split *const *)second;
	int order = name_compare(a->host, b->host);

	for (size_t i = 0; !order && i < 2; i++)
		order = COMPARE(a->tenants[i]->number, b->tenants[i]->number);
	return order;
}

static void keep_those_of_period(const struct past *past, struct splits *splits)
{
	struct split **items = BUF_ITEMS(&splits->items, struct split *);
	size_t kept = 0;

	FOR_EACH(struct split *, split, &splits->items) {
		spans_tidy(&(*split)->spans);
		past_clip(past, &(*split)->spans);
		if ((*split)->spans.length)
			items[kept++] = *split;
		else
			buf_free(&(*split)->spans);
	}
	buf_truncate(&splits->items, kept * sizeof(struct split *));
	if (kept)
		qsort(items, kept, sizeof(struct split *), compare_splits);
}

void splits_find(const struct past *past, struct splits *splits)
{
	struct pool by_name = { 0 };
	struct buf hosts = { 0 };

	FOR_EACH(const struct stint, stint, &past->stints) {
		struct host_stints *host;

		if (!stint->label->host || !stint->state->present || stint->from >= stint->until ||
		    !party_is_tenant(stint->state->party))
			continue;
		host = pool_add(&by_name, &stint->label->host, sizeof(char *), sizeof(*host));
		if (!host->stints.length)
			*PUSH(&hosts, struct host_stints *) = host;
		*PUSH(&host->stints, const struct stint *) = stint;
	}
	FOR_EACH(struct host_stints *, host, &hosts) {
		search_host(splits, &(*host)->stints);
		buf_free(&(*host)->stints);
	}
	keep_those_of_period(past, splits);
	buf_free(&hosts);
	pool_free(&by_name);
}

void splits_free(struct splits *splits)
{
	FOR_EACH(struct split *, split, &splits->items)
		buf_free(&(*split)->spans);
	buf_free(&splits->items);
	pool_free(&splits->pool);
}
