/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds split hosts. */
#include "audit/past/splits.h"

#include <stddef.h>
#include <stdlib.h>

#include "lib/base/text.h"

struct host_stints {
	const char *host; /* the key in its pool */
	struct stint_list stints;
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

	if (!split->spans.count)
		push(&splits->found, split);
	both.until = earlier->until < both.until ? earlier->until : both.until;
	spans_add(&split->spans, both);
}

static void search_host(struct splits *splits, struct stint_list *list)
{
	const struct stint **stints = list->items;
	size_t count = list->count;

	array_sort(list, compare_starts);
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
	array_for_each(split, &splits->found) {
		spans_tidy(&(*split)->spans);
		past_clip(past, &(*split)->spans);
		if (!(*split)->spans.count)
			array_free(&(*split)->spans);
	}
	array_keep_if(split, &splits->found, (*split)->spans.count);
	array_sort(&splits->found, compare_splits);
}

void splits_find(const struct past *past, struct splits *splits)
{
	struct pool by_name = { 0 };
	struct ARRAY_OF(struct host_stints *) hosts = { 0 };

	array_for_each(stint, &past->stints) {
		struct host_stints *host;

		if (!stint->label->host || !stint->state->present || stint->from >= stint->until ||
		    !party_is_tenant(stint->state->party))
			continue;
		host = pool_add(&by_name, &stint->label->host, sizeof(char *), sizeof(*host));
		if (!host->stints.count)
			push(&hosts, host);
		push(&host->stints, stint);
	}
	array_for_each(host, &hosts) {
		search_host(splits, &(*host)->stints);
		array_free(&(*host)->stints);
	}
	keep_those_of_period(past, splits);
	array_free(&hosts);
	pool_free(&by_name);
}

void splits_free(struct splits *splits)
{
	array_for_each(split, &splits->found)
		array_free(&(*split)->spans);
	array_free(&splits->found);
	pool_free(&splits->pool);
}
