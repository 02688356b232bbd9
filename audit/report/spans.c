/* SPDX-License-Identifier: BSD-2-Clause */
/* Lists of stretches of time, and the small steps that findings are built with. */
#include <stdlib.h>

#include "audit/report/survey.h"
#include "lib/text.h"
#include "policy/explain.h"

void survey_set(struct survey *survey, json_t *object, const char *key, json_t *value)
{
	survey->failed |= json_object_set_new(object, key, value) != 0;
}

void survey_append(struct survey *survey, json_t *array, json_t *value)
{
	survey->failed |= json_array_append_new(array, value) != 0;
}

json_t *sorted_names(json_t *set)
{
	const char **names = calloc(json_object_size(set) + 1, sizeof(*names));
	size_t count = 0;
	json_t *array;

	if (!names)
		return NULL;
	for (void *at = json_object_iter(set); at; at = json_object_iter_next(set, at))
		names[count++] = json_object_iter_key(at);
	qsort(names, count, sizeof(*names), name_compare_items);
	array = json_array();
	for (size_t i = 0; i < count; i++)
		array = json_append(array, json_string(names[i]));
	free(names);
	return array;
}

json_t *member_copy(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return value ? json_incref(value) : json_null();
}

const struct policy *survey_policy(const struct survey *survey)
{
	struct diags ignored = { 0 };
	const struct policy *policy = replay_policy(survey->replay, &ignored);

	diags_free(&ignored);
	return policy;
}

json_t *survey_port_name(const struct survey *survey, uint64_t guid)
{
	const struct policy *policy = survey_policy(survey);

	return policy ? explain_port_name(policy, guid) : json_guid(guid);
}

json_t *span_open(struct survey *survey, struct spans *spans, struct span *span, int64_t from)
{
	*span = (struct span){ .open = true, .from = from > survey->from ? from : survey->from };
	if (spans->count++ >= MAX_LISTED)
		return NULL;
	if (!spans->listed)
		spans->listed = json_array();
	survey_append(survey, spans->listed, json_pack("{so}", "from", json_time(span->from)));
	span->entry = json_array_get(spans->listed, (size_t)spans->count - 1);
	return span->entry;
}

void span_close(struct survey *survey, struct spans *spans, struct span *span, bool ended)
{
	int64_t duration = survey->now > span->from ? survey->now - span->from : 0;

	if (!span->open)
		return;
	if (duration > spans->longest)
		spans->longest = duration;
	if (__builtin_add_overflow(spans->total, duration, &spans->total))
		spans->total = INT64_MAX;
	if (span->entry) {
		survey_set(survey, span->entry, "until", json_time(ended ? survey->now : 0));
		survey_set(survey, span->entry, "duration_us", json_integer(duration));
	}
	*span = (struct span){ 0 };
}

json_t *spans_to_json(const struct spans *spans)
{
	return json_pack("{sI sI sI so}", "count", (json_int_t)spans->count, "total_us",
			 (json_int_t)spans->total, "longest_us", (json_int_t)spans->longest,
			 "listed", spans->listed ? json_incref(spans->listed) : json_array());
}
