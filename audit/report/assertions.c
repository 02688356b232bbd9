/* SPDX-License-Identifier: BSD-2-Clause */
/* The operator's `never` and `must`, against what was read from the devices. */
#include <stdlib.h>
#include <string.h>

#include "audit/report/survey.h"
#include "policy/explain.h"

struct member_table {
	uint64_t guid;
	struct pkeys keys;
};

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

/*
 * Of the ports that a `from_all` assertion would cover, the evaluator leaves the full default key
 * to the subnet manager's alone.
 */
static bool is_in_from(const struct policy *policy, const struct assertion *assertion,
		       const struct view_port *port)
{
	if (assertion->from_all && pkeys_contain(port->decided, PKEY_FULL | PKEY_DEFAULT))
		return false;
	if (assertion->from_all && !policy_find_port(policy, port->guid))
		return port->type != NODE_SWITCH &&
		       !asserted_ports_have(assertion->to, assertion->to_count, port->guid);
	return asserted_ports_have(assertion->from, assertion->from_count, port->guid);
}

/*
 * A port that waits for its read-back still has the keys that the decision leaves it. After a
 * restart nothing has been read yet, and it is taken to have those that are decided.
 */
static bool reaches(struct pkeys table, const struct known_port *other)
{
	struct pkeys decided = other->port.decided;

	for (size_t i = 0; other->changing && i < decided.count; i++)
		if ((!other->port.observed || pkeys_contain(other->port.seen, decided.keys[i])) &&
		    pkeys_reach(table, (struct pkeys){ &decided.keys[i], 1 }))
			return true;
	return pkeys_reach(table, port_keys(other, BASIS_SEEN));
}

static bool breaks(struct survey *survey, const struct assertion *never,
		   const struct known_port *known, const struct known_port *other)
{
	if (!other || other == known || !reaches(port_keys(known, BASIS_SEEN), other))
		return false;
	note_broken(survey, never, known->port.guid, other->port.guid);
	return true;
}

static void check_against(struct survey *survey, const struct assertion *never,
			  const struct known_port *known, const struct asserted_port *side,
			  size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (breaks(survey, never, known, ports_find(survey, side[i].guid)))
			return;
}

static void check_against_from(struct survey *survey, const struct policy *policy,
			       const struct assertion *never, const struct known_port *known)
{
	const struct known_port *ports = BUF_ITEMS(&survey->ports, struct known_port);

	if (!never->from_all) {
		check_against(survey, never, known, never->from, never->from_count);
		return;
	}
	for (size_t i = 0; i < BUF_COUNT(&survey->ports, struct known_port); i++)
		if (is_in_from(policy, never, &ports[i].port) &&
		    breaks(survey, never, known, &ports[i]))
			return;
}

/* What is decided has passed every `never`, so only a port that holds more can break one. */
void assertions_check_port(struct survey *survey, const struct known_port *known)
{
	struct pkeys seen = port_keys(known, BASIS_SEEN);
	const struct policy *policy = NULL;

	for (size_t i = 0; i < seen.count && !policy; i++)
		if (pkey_base(seen.keys[i]) && !pkeys_cover(known->port.decided, seen.keys[i]))
			policy = survey_policy(survey);
	for (size_t i = 0; policy && i < policy->assertion_count; i++) {
		const struct assertion *never = &policy->assertions[i];

		if (never->must || json_object_get(survey->broken_assertions, never->name))
			continue;
		if (is_in_from(policy, never, &known->port))
			check_against(survey, never, known, never->to, never->to_count);
		if (asserted_ports_have(never->to, never->to_count, known->port.guid))
			check_against_from(survey, policy, never, known);
	}
}

static int compare_tables(const void *first, const void *second)
{
	const struct member_table *a = first, *b = second;
	int order = pkeys_compare(a->keys, b->keys);

	return order ? order : COMPARE(a->guid, b->guid);
}

/* False if the port is absent or was not read. */
static bool add_table(const struct known_port *known, struct buf *sample)
{
	if (!known || !port_keys(known, BASIS_SEEN).count)
		return false;
	buf_add(sample, &(struct member_table){ known->port.guid, known->port.seen },
		sizeof(struct member_table));
	return true;
}

/* These two return how many ports were not read. */
static size_t add_side(struct survey *survey, const struct asserted_port *side, size_t count,
		       struct buf *sample)
{
	size_t unread = 0;

	for (size_t i = 0; i < count; i++)
		unread += !add_table(ports_find(survey, side[i].guid), sample);
	return unread;
}

static size_t add_from_all(struct survey *survey, const struct policy *policy,
			   const struct assertion *never, struct buf *sample)
{
	const struct known_port *ports = BUF_ITEMS(&survey->ports, struct known_port);
	size_t unread = 0;

	for (size_t i = 0; i < BUF_COUNT(&survey->ports, struct known_port); i++)
		if (is_in_from(policy, never, &ports[i].port))
			unread += !add_table(&ports[i], sample);
	for (size_t i = 0; i < never->from_count; i++)
		unread += !ports_find(survey, never->from[i].guid);
	return unread;
}

/* Keeps two ports for each table, as a port does not reach itself. */
static void thin_out(struct survey *survey, struct buf *sample)
{
	struct member_table *tables = BUF_ITEMS(sample, struct member_table);
	size_t count = BUF_COUNT(sample, struct member_table), kept = 0;

	survey->failed |= sample->failed;
	if (count)
		qsort(tables, count, sizeof(*tables), compare_tables);
	for (size_t i = 0; i < count; i++)
		if (kept < 2 || pkeys_compare(tables[kept - 2].keys, tables[i].keys))
			tables[kept++] = tables[i];
	buf_truncate(sample, kept * sizeof(*tables));
}

/* Returns how many of its ports are absent or were not read. */
static size_t check_now(struct survey *survey, const struct policy *policy,
			const struct assertion *assertion)
{
	struct buf from = { 0 }, to = { 0 };
	size_t unread = add_side(survey, assertion->to, assertion->to_count, &to);

	if (assertion->from_all)
		unread += add_from_all(survey, policy, assertion, &from);
	else
		unread += add_side(survey, assertion->from, assertion->from_count, &from);
	thin_out(survey, &from);
	thin_out(survey, &to);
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
		size_t unread = check_now(survey, policy, assertion);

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
