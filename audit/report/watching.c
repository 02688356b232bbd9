/* SPDX-License-Identifier: BSD-2-Clause */
/* How well the period was watched: its gaps, its alarms, and whether switches enforced keys. */
#include <stdlib.h>
#include <string.h>

#include "audit/report/parts.h"

static void describe_gap(const struct past *past, const struct listed_span *listed, json_t *entry)
{
	const struct gap *gap = listed->subject;

	(void)past;
	put(entry, "causes", json_incref(gap->causes));
	put(entry, "same_tables", json_boolean(gap->same_tables));
	put(entry, "bridged", json_boolean(gap->bridged));
}

static json_t *list_gaps(const struct scope *scope, bool with_bridged)
{
	struct span_list list = { 0 };
	struct spans one = { 0 };

	array_for_each(gap, &scope->past->gaps) {
		if (gap->bridged && !with_bridged)
			continue;
		array_reset(&one);
		spans_add(&one, gap->span);
		span_list_add(&list, scope->past, &one, gap);
	}
	array_free(&one);
	/* A timer makes tens of thousands of bridged gaps, which are of no interest one by one. */
	return span_list_finish(&list, scope->past, with_bridged ? MAX_LISTED : scope->limit,
				describe_gap);
}

static json_t *period_to_json(const struct scope *scope)
{
	const struct past *past = scope->past;
	int64_t duration = past->to - past->from;
	int64_t gaps = json_member_integer(json_object_get(scope->findings, "gaps"), "total_us", 0);
	int64_t unwatched =
		json_member_integer(json_object_get(scope->findings, "unwatched"), "total_us", 0);

	return json_pack("{so so sI sI sI sI sI so}", "from", json_time(past->from), "to",
			 json_time(past->to), "duration_us", (json_int_t)duration, "observed_us",
			 (json_int_t)(duration - gaps), "covered_us",
			 (json_int_t)(duration - unwatched), "max_gap_us",
			 (json_int_t)past->request.max_gap, "readings", (json_int_t)past->readings,
			 "last_read_back", json_time(past->last_read_back));
}

static void describe_alarm(const struct past *past, const struct listed_span *listed, json_t *entry)
{
	const struct standing_alarm *alarm = listed->subject;

	(void)past;
	put(entry, "kind", json_text(alarm->kind));
	put(entry, "meaning", json_text(alarm_meaning(alarm->kind)));
}

static void add_alarms(struct scope *scope)
{
	json_t *kinds = need(json_object());
	struct span_list list = { 0 };
	struct spans spans = { 0 };

	array_for_each(alarm, &scope->past->alarms) {
		if (!spans_find(&alarm->spans, scope->past->from, scope->past->to + 1) ||
		    (scope->focus && !alarm_concerns(scope->past, alarm, scope->focus)))
			continue;
		if (!alarm->warning || !json_object_get(kinds, alarm->kind))
			put(kinds, alarm->kind, json_string(alarm->warning ? "warning" : "alarm"));
		array_reset(&spans);
		spans_add_all(&spans, &alarm->spans);
		if (!alarm->warning)
			span_list_add(&list, scope->past, &spans, alarm);
	}
	put(scope->findings, "alarms", kinds);
	put(scope->findings, "alarm_spans",
	    span_list_finish(&list, scope->past, MAX_LISTED, describe_alarm));
	array_free(&spans);
}

static int64_t count_links(const struct past *past, int64_t time)
{
	int64_t count = 0;

	array_for_each(stint, &past->stints)
		count += stint->from <= time && stint->until > time && stint->state->present &&
			 stint->state->type != NODE_SWITCH && stint->label->at;
	return count;
}

/* The warning's message starts with the number of ports, unless an earlier `verify` wrote it. */
static json_t *enforcement_to_json(const struct past *past)
{
	const char *result =
		past_watched(past, &(struct span){ 0, FOREVER, 0 }) ? "all" : "unknown";

	array_for_each(alarm, &past->alarms) {
		int64_t count = strtoll(alarm->message, NULL, 10);

		if (strcmp(alarm->kind, "not_enforced") != 0 ||
		    !spans_find(&alarm->spans, past->from, past->to + 1))
			continue;
		result = !count                                 ? "not all" :
			 count < count_links(past, alarm->told) ? "some" :
								  "none";
	}
	return json_string(result);
}

void add_watching(struct scope *scope)
{
	put(scope->findings, "gaps", list_gaps(scope, true));
	put(scope->findings, "unwatched", list_gaps(scope, false));
	put(scope->findings, "period", period_to_json(scope));
	put(scope->findings, "enforcement", enforcement_to_json(scope->past));
	add_alarms(scope);
}
