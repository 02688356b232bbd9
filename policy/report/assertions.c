/* SPDX-License-Identifier: BSD-2-Clause */
/* The operator's `never` and `must`, against what was read from the devices. */
#include <stdlib.h>
#include <string.h>

#include "policy/explain.h"
#include "policy/report/survey.h"

struct member_table {
	uint64_t guid;
	struct pkeys keys;
};

static int compare_asserted(const void *guid, const void *port)
{
	return COMPARE(*(const uint64_t *)guid, ((const struct asserted_port *)port)->guid);
}

static void note_broken(struct survey *survey, const struct assertion *assertion, uint64_t a,
			uint64_t b)
{
	if (!json_object_get(survey->broken_assertions, assertion->name))
		survey_set(survey, survey->broken_assertions, assertion->name,
			   json_pack("{ss ss so ss so s[oo]}", "name", assertion->name, "kind",
				     assertion->must ? "must" : "never", "place",
				     explain_place(assertion->place), "result", "broken", "time",
				     json_time(survey->now), "witnesses",
				     survey_port_name(survey, a), survey_port_name(survey, b)));
}

static void check_against(struct survey *survey, const struct assertion *never,
			  const struct known_port *known, const struct asserted_port *side,
			  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct known_port *other = ports_find(survey, side[i].guid);

		if (other && other != known &&
		    pkeys_reach(port_keys(known, BASIS_SEEN), port_keys(other, BASIS_SEEN))) {
			note_broken(survey, never, known->port.guid, other->port.guid);
			return;
		}
	}
}

/* What is decided has passed every `never`, so only a port that holds more can break one. */
void assertions_check_port(struct survey *survey, const struct known_port *known)
{
	struct pkeys seen = port_keys(known, BASIS_SEEN);
	const struct policy *policy = NULL;
	uint64_t guid = known->port.guid;

	for (size_t i = 0; i < seen.count && !policy; i++)
		if (pkey_base(seen.keys[i]) && !pkeys_cover(known->port.decided, seen.keys[i]))
			policy = survey_policy(survey);
	for (size_t i = 0; policy && i < policy->assertion_count; i++) {
		const struct assertion *never = &policy->assertions[i];
		size_t size = sizeof(*never->from);

		if (never->must || !never->from_count || !never->to_count ||
		    json_object_get(survey->broken_assertions, never->name))
			continue;
		if (bsearch(&guid, never->from, never->from_count, size, compare_asserted))
			check_against(survey, never, known, never->to, never->to_count);
		if (bsearch(&guid, never->to, never->to_count, size, compare_asserted))
			check_against(survey, never, known, never->from, never->from_count);
	}
}

static int compare_tables(const void *first, const void *second)
{
	const struct member_table *a = first, *b = second;
	int order = pkeys_compare(a->keys, b->keys);

	return order ? order : COMPARE(a->guid, b->guid);
}

/* Two ports for each table, as a port does not reach itself. Returns how many were not read. */
static size_t sample_side(struct survey *survey, const struct asserted_port *side, size_t count,
			  struct buf *sample)
{
	struct member_table *tables;
	size_t read, kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct known_port *known = ports_find(survey, side[i].guid);

		if (known && port_keys(known, BASIS_SEEN).count)
			buf_add(sample, &(struct member_table){ side[i].guid, known->port.seen },
				sizeof(*tables));
	}
	survey->failed |= sample->failed;
	tables = BUF_ITEMS(sample, struct member_table);
	read = BUF_COUNT(sample, struct member_table);
	if (read)
		qsort(tables, read, sizeof(*tables), compare_tables);
	for (size_t i = 0; i < read; i++)
		if (kept < 2 || pkeys_compare(tables[kept - 2].keys, tables[i].keys))
			tables[kept++] = tables[i];
	buf_truncate(sample, kept * sizeof(*tables));
	return count - read;
}

/* Returns how many of its ports are absent or were not read. */
static size_t check_now(struct survey *survey, const struct assertion *assertion)
{
	struct buf from = { 0 }, to = { 0 };
	size_t unread = sample_side(survey, assertion->from, assertion->from_count, &from) +
			sample_side(survey, assertion->to, assertion->to_count, &to);

	for (size_t f = 0; f < BUF_COUNT(&from, struct member_table); f++) {
		for (size_t t = 0; t < BUF_COUNT(&to, struct member_table); t++) {
			const struct member_table *a = &BUF_ITEMS(&from, struct member_table)[f];
			const struct member_table *b = &BUF_ITEMS(&to, struct member_table)[t];

			if (a->guid != b->guid &&
			    !!pkeys_reach(a->keys, b->keys) != assertion->must)
				note_broken(survey, assertion, a->guid, b->guid);
		}
	}
	buf_free(&from);
	buf_free(&to);
	return unread;
}

json_t *assertions_to_json(struct survey *survey)
{
	const struct policy *policy = survey_policy(survey);
	json_t *results = survey->broken_assertions, *names, *list = json_array(), *name;
	size_t i;

	for (i = 0; policy && i < policy->assertion_count; i++) {
		const struct assertion *assertion = &policy->assertions[i];
		size_t unread = check_now(survey, assertion);

		if (!json_object_get(results, assertion->name))
			survey_set(survey, results, assertion->name,
				   json_pack("{ss ss so ss sn s[]}", "name", assertion->name,
					     "kind", assertion->must ? "must" : "never", "place",
					     explain_place(assertion->place), "result",
					     unread ? "holds in part" : "holds", "time",
					     "witnesses"));
	}
	names = sorted_names(results);
	survey->failed |= !names;
	json_array_foreach(names, i, name)
		list = json_append(list, member_copy(results, json_string_value(name)));
	json_decref(names);
	return list;
}
