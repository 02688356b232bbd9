/* SPDX-License-Identifier: BSD-2-Clause */
/* The small steps that answers are built with. */
#include "audit/report/lists.h"

#include <stdlib.h>

json_t *sorted_names(json_t *set)
{
	const char **names = need(calloc(json_object_size(set) + 1, sizeof(*names)));
	json_t *array = need(json_array());
	size_t count = 0;

	for (void *at = json_object_iter(set); at; at = json_object_iter_next(set, at))
		names[count++] = json_object_iter_key(at);
	qsort(names, count, sizeof(*names), name_compare_items);
	for (size_t i = 0; i < count; i++)
		append(array, json_text(names[i]));
	free(names);
	json_decref(set);
	return array;
}

json_t *label_to_json(const struct label *label)
{
	struct buf name = { 0 };

	if (!label->host || !label->name)
		return need(json_guid(label->guid));
	buf_printf(&name, "%s:%s", label->host, label->name);
	return need(json_take_text(&name));
}

json_t *change_to_json(const struct past *past, uint32_t number)
{
	const struct change *change = past_change(past, number);

	if (!change || !change->seq)
		return json_null();
	return need(json_pack("{so sI sI sI so so so so}", "time", json_time(change->time), "log",
			      (json_int_t)change->log, "seq", (json_int_t)change->seq, "generation",
			      (json_int_t)change->generation, "type", json_text(change->type),
			      "cause", json_text(change->cause_text), "actor",
			      change->actor ? json_loads(change->actor, 0, NULL) : json_null(),
			      "reason", json_text(change->reason)));
}

void put_key_use(json_t *object, const struct key_use *use)
{
	put(object, "partition", json_text(use ? use->name : NULL));
	put(object, "partition_kind", json_text(use ? use->noun : NULL));
	put(object, "rule", json_text(use ? use->place : NULL));
}

int64_t span_duration(const struct past *past, const struct span *span)
{
	return (span->until < past->to ? span->until : past->to) - span->from;
}

json_t *span_to_json(const struct past *past, const struct span *span)
{
	return need(json_pack("{so so sI}", "from", json_time(span->from), "until",
			      json_time(span->until == FOREVER ? 0 : span->until), "duration_us",
			      (json_int_t)span_duration(past, span)));
}

json_t *spans_to_json(const struct past *past, const struct spans *spans)
{
	json_t *array = need(json_array());

	array_for_each(span, spans)
		append(array, span_to_json(past, span));
	return array;
}

void span_list_add(struct span_list *list, const struct past *past, struct spans *spans,
		   const void *subject)
{
	spans_tidy(spans);
	past_clip(past, spans);
	array_for_each(span, spans) {
		size_t order = list->entries.count;

		push(&list->entries, (struct listed_span){ *span, subject, order });
	}
}

static int compare_listed(const void *first, const void *second)
{
	const struct listed_span *a = first, *b = second;

	return a->span.from != b->span.from ? COMPARE(a->span.from, b->span.from) :
					      COMPARE(a->order, b->order);
}

json_t *span_list_finish(struct span_list *list, const struct past *past, size_t limit,
			 void (*describe)(const struct past *past, const struct listed_span *listed,
					  json_t *entry))
{
	size_t count = list->entries.count;
	int64_t total = 0, longest = 0, incidents = 0, end = INT64_MIN;
	json_t *listed = need(json_array());

	array_sort(&list->entries, compare_listed);
	array_for_each(item, &list->entries) {
		int64_t duration = span_duration(past, &item->span);
		json_t *entry;

		incidents += item->span.from > end;
		end = item->span.until > end ? item->span.until : end;
		longest = duration > longest ? duration : longest;
		if (__builtin_add_overflow(total, duration, &total))
			total = INT64_MAX;
		if (json_array_size(listed) == limit)
			continue;
		entry = span_to_json(past, &item->span);
		describe(past, item, entry);
		append(listed, entry);
	}
	array_free(&list->entries);
	return need(json_pack("{sI sI sI sI so}", "count", (json_int_t)count, "incidents",
			      (json_int_t)incidents, "total_us", (json_int_t)total, "longest_us",
			      (json_int_t)longest, "listed", listed));
}
