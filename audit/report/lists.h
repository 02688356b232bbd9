/* SPDX-License-Identifier: BSD-2-Clause */
/* Spans, changes and names as JSON. Nothing here returns NULL; see pool.h. */
#ifndef IBTENANT_AUDIT_REPORT_LISTS_H
#define IBTENANT_AUDIT_REPORT_LISTS_H

#include "audit/past/past.h"
#include "lib/base/text.h"

/* Past this many entries, a list of the operator's report only counts. */
#define MAX_LISTED 200

/* Both take `value`. */
static inline void put(json_t *object, const char *key, json_t *value)
{
	need(json_with(object, key, value));
}

static inline void append(json_t *array, json_t *value)
{
	need(json_append(array, value));
}

/* The keys of an object, which is taken, as an array in name order. */
json_t *sorted_names(json_t *set);
/* "dgx01:mlx5_0", or the GUID. */
json_t *label_to_json(const struct label *label);
/* {"time", "log", "seq", "generation", "type", "cause", "actor", "reason"}; JSON null for 0. */
json_t *change_to_json(const struct past *past, uint32_t number);
/* Adds "partition", "partition_kind" and "rule". `use` may be NULL. */
void put_key_use(json_t *object, const struct key_use *use);

/* These take spans that past_clip() has cut. */
int64_t span_duration(const struct past *past, const struct span *span);
/* {"from", "until", "duration_us"} */
json_t *span_to_json(const struct past *past, const struct span *span);
/* An array of those. */
json_t *spans_to_json(const struct past *past, const struct spans *spans);

struct listed_span {
	struct span span;
	const void *subject;
	size_t order;
};

/* Spans that may overlap, each about something. Start from { 0 }. */
struct span_list {
	struct ARRAY_OF(struct listed_span) entries;
};

/* Cuts `spans` to the period, and adds what is left. */
void span_list_add(struct span_list *list, const struct past *past, struct spans *spans,
		   const void *subject);
/*
 * {"count", "incidents", "total_us", "longest_us", "listed"}, where spans that overlap are one
 * incident. `describe` adds to each of the first `limit` entries. Frees the list.
 */
json_t *span_list_finish(struct span_list *list, const struct past *past, size_t limit,
			 void (*describe)(const struct past *past, const struct listed_span *listed,
					  json_t *entry));

#endif
