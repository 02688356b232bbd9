/* SPDX-License-Identifier: BSD-2-Clause */
/* The times in which a port had drifted, did not read back as decided, or was in quarantine. */
#include <stddef.h>

#include "audit/report/parts.h"

struct troubled_port {
	uint64_t guid; /* the key in its pool */
	struct spans spans;
	struct stint_list stints;
};

struct troubled_ports ARRAY_OF(struct troubled_port *);

static bool has_drifted(const struct port_state *state)
{
	return state->trouble == TROUBLE_DRIFT;
}

static bool is_unconfirmed(const struct port_state *state)
{
	return state->trouble == TROUBLE_UNCONFIRMED;
}

static bool is_in_quarantine(const struct port_state *state)
{
	return port_is_quarantined(state->status);
}

static const struct port_state *describe_port(const struct listed_span *listed, json_t *entry)
{
	const struct troubled_port *port = listed->subject;
	const struct stint *first = NULL;
	const struct party *party;

	array_for_each(stint, &port->stints)
		if ((*stint)->until > listed->span.from && (!first || (*stint)->from < first->from))
			first = *stint;
	if (!first)
		first = *port->stints.items;
	party = first->state->party;
	put(entry, "guid", json_guid(port->guid));
	put(entry, "port", label_to_json(first->label));
	put(entry, "at", json_text(first->label->at));
	put(entry, "tenant", json_text(party_is_tenant(party) ? party->label : NULL));
	return first->state;
}

static void describe_problem(const struct past *past, const struct listed_span *listed,
			     json_t *entry)
{
	const struct port_state *state = describe_port(listed, entry);

	(void)past;
	put(entry, "what", json_text(state->problem));
	if (state->found)
		put(entry, "found", json_time(state->found));
}

static void describe_status(const struct past *past, const struct listed_span *listed,
			    json_t *entry)
{
	(void)past;
	put(entry, "what", json_text(port_status_name(describe_port(listed, entry)->status)));
}

static const struct trouble_kind {
	const char *name;
	bool (*applies)(const struct port_state *state);
	void (*describe)(const struct past *past, const struct listed_span *listed, json_t *entry);
} kinds[] = {
	{ "drift", has_drifted, describe_problem },
	{ "unconfirmed", is_unconfirmed, describe_problem },
	{ "quarantine", is_in_quarantine, describe_status },
};

static void find_ports(const struct scope *scope, const struct trouble_kind *kind,
		       struct pool *pool, struct troubled_ports *ports)
{
	struct stint_list own = { 0 };

	array_for_each(stint, &scope->past->stints)
		if (stint->state->party == scope->focus)
			push(&own, stint);
	array_for_each(stint, &scope->past->stints) {
		const struct port_state *state = stint->state;
		struct troubled_port *port;

		/* A port that has left the tenant concerns it until its key is known to be gone. */
		if (!state->present || !kind->applies(state) ||
		    (scope->focus && state->party != scope->focus && !past_may_reach(stint, &own)))
			continue;
		port = pool_add(pool, &stint->label->guid, sizeof(uint64_t), sizeof(*port));
		if (!port->stints.count)
			push(ports, port);
		push(&port->stints, stint);
		spans_add(&port->spans, stint_span(stint));
	}
	array_free(&own);
}

/* A breach is told once, and not again as the drift that caused it. */
static int64_t count_other_incidents(const struct scope *scope, struct spans *all)
{
	int64_t count = 0;

	spans_tidy(all);
	array_for_each(span, all)
		count += !spans_find(&scope->breaches, span->from, span->until);
	return count;
}

static json_t *list_trouble(const struct scope *scope, const struct trouble_kind *kind)
{
	struct troubled_ports ports = { 0 };
	struct spans all = { 0 };
	struct span_list list = { 0 };
	struct pool pool = { 0 };
	json_t *result;

	find_ports(scope, kind, &pool, &ports);
	array_for_each(port, &ports) {
		span_list_add(&list, scope->past, &(*port)->spans, *port);
		spans_add_all(&all, &(*port)->spans);
	}
	result = span_list_finish(&list, scope->past, scope->limit, kind->describe);
	put(result, "incidents_without_breach", json_integer(count_other_incidents(scope, &all)));
	array_for_each(port, &ports) {
		array_free(&(*port)->spans);
		array_free(&(*port)->stints);
	}
	array_free(&ports);
	array_free(&all);
	pool_free(&pool);
	return result;
}

static void describe_qos_drift(const struct past *past, const struct listed_span *listed,
			       json_t *entry)
{
	const struct qos_drift *drift = listed->subject;

	(void)past;
	put(entry, "at", json_text(drift->at));
	put(entry, "found", json_time(drift->found));
	put(entry, "repaired", json_boolean(drift->repaired));
}

/* Whether it was found on a port of the tenant, or on that port's switch port. */
static bool is_on_own_link(const struct scope *scope, const struct qos_drift *drift)
{
	bool own = false;

	array_for_each(stint, &scope->past->stints) {
		json_t *name;

		if (own || stint->state->party != scope->focus || stint->from > drift->found ||
		    stint->until <= drift->found)
			continue;
		name = label_to_json(stint->label);
		own = text_is(json_string_value(name), drift->at) ||
		      text_is(stint->label->at, drift->at);
		json_decref(name);
	}
	return own;
}

static json_t *list_qos_drift(const struct scope *scope)
{
	struct span_list list = { 0 };
	struct spans one = { 0 };

	array_for_each(drift, &scope->past->qos_drifts) {
		if (scope->focus && !is_on_own_link(scope, drift))
			continue;
		array_reset(&one);
		spans_add(&one, (struct span){ drift->found, drift->found + 1, 0 });
		span_list_add(&list, scope->past, &one, drift);
	}
	array_free(&one);
	return span_list_finish(&list, scope->past, scope->limit, describe_qos_drift);
}

void add_troubles(struct scope *scope)
{
	put(scope->findings, "qos_drift", list_qos_drift(scope));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		put(scope->findings, kinds[i].name, list_trouble(scope, &kinds[i]));
}
