/* SPDX-License-Identifier: BSD-2-Clause */
/* Matches the policy's ports with the fabric's, and takes them through the steps of a decision. */
#include <stdlib.h>

#include "lib/base/keyed.h"
#include "policy/decide/decider.h"

static bool is_misplaced(const struct inventory_port *port, const struct fabric_port *seen)
{
	const struct fabric_port *edge;

	if (!port || !port->at || !seen)
		return false;
	edge = fabric_edge_port(seen);
	return !edge || edge->node->guid != port->at->guid || edge->number != port->at_port;
}

static struct port_facts gather_facts(const struct decision *decision, size_t copies)
{
	const struct fabric_port *edge = fabric_edge_port(decision->seen);
	struct port_facts facts = { { decision->seen->pkey_capacity,
				      edge ? edge->pkey_capacity : 0 },
				    (uint8_t)decision->seen->node->type,
				    0 };

	if (copies > 1)
		facts.fault = PORT_DUPLICATE;
	else if (is_misplaced(decision->port, decision->seen))
		facts.fault = PORT_MISPLACED;
	return facts;
}

static void list_ports(struct decider *decider)
{
	const struct policy *policy = decider->policy;
	size_t seen_count = decider->fabric ? decider->fabric->endport_count : 0;
	struct fabric_port **seen = seen_count ? decider->fabric->endports : NULL;
	size_t named = 0;
	size_t at = 0;

	for (; named < policy->port_count || at < seen_count; decider->count++) {
		struct decision *decision = &decider->ports[decider->count];
		size_t copies = 0;

		if (at + LOOK_AHEAD < seen_count) {
			__builtin_prefetch(seen[at + LOOK_AHEAD]);
			__builtin_prefetch(seen[at + LOOK_AHEAD / 2]->peer);
			__builtin_prefetch(&seen[at + LOOK_AHEAD / 2]->node->type);
		}
		if (named < policy->port_count &&
		    (at == seen_count || policy->ports[named].guid <= seen[at]->guid)) {
			decider->positions[named] = (uint32_t)decider->count;
			decision->port = &policy->ports[named];
			decision->guid = policy->ports[named++].guid;
		} else {
			decision->guid = seen[at]->guid;
		}
		for (; at < seen_count && seen[at]->guid == decision->guid; at++, copies++)
			if (!copies || is_misplaced(decision->port, decision->seen))
				decision->seen = seen[at];
		if (copies)
			decider->facts[decider->count] = gather_facts(decision, copies);
	}
}

/* An absent port is taken to be as roomy as the best that is there, so that it can come and go. */
static struct capacities assumed_capacities(const struct decider *decider)
{
	struct capacities best = { ASSUMED_CA_PKEYS, ASSUMED_SWITCH_PORT_PKEYS };

	for (size_t i = 0; i < decider->count; i++) {
		struct capacities room = decider->facts[i].room;

		if (room.port > best.port)
			best.port = room.port;
		if (room.switch_port > best.switch_port)
			best.switch_port = room.switch_port;
	}
	return best;
}

/* OpenSM switches enforcement off as soon as a switch port's last block is filled to the end. */
static unsigned int usable_switch_keys(uint16_t capacity)
{
	return capacity % PKEY_BLOCK_SIZE ? capacity : capacity - 1U;
}

static struct place last_stated_place(const struct decision *decision)
{
	for (size_t i = decision->pkeys.count; i-- > 0;)
		if (decision->rules[i].place.file)
			return decision->rules[i].place;
	return NOWHERE;
}

static void report_overflow(struct decider *decider, const struct decision *decision,
			    struct capacities room, enum severity severity)
{
	struct buf holds = { 0 };

	buf_printf(&holds, "its HCA holds %u", room.port);
	if (room.switch_port)
		buf_printf(&holds, " and its switch port %u (%u with enforcement on)",
			   room.switch_port, usable_switch_keys(room.switch_port));
	diag_add(decider->diags, severity, last_stated_place(decision),
		 "%s needs %u keys, the default among them, but %s%s; OpenSM would drop keys or "
		 "turn enforcement off. Take it out of some partitions, or share it as one service",
		 name_of_port(decider->policy, decision->guid).text, decision->pkeys.count,
		 buf_text(&holds), decision->seen ? "" : ", by the usual sizes");
	buf_free(&holds);
}

static void check_capacities(struct decider *decider)
{
	struct capacities assumed = assumed_capacities(decider);
	size_t counts[SEVERITY_ERROR + 1] = { 0 };

	for (size_t i = 0; i < decider->count; i++) {
		const struct decision *decision = &decider->ports[i];
		struct capacities room;
		enum severity severity;

		if (decision->pkeys.count == 1)
			continue;
		room = decision->seen ? decider->facts[i].room : assumed;
		if (decision->pkeys.count <= room.port &&
		    (!room.switch_port ||
		     decider->tables[i]->switch_keys <= usable_switch_keys(room.switch_port)))
			continue;
		/* An unknown HCA can report any size, which must not block a change. */
		severity = refused_already(decider, decision->guid) ||
					   decision->status == PORT_UNKNOWN ?
				   SEVERITY_WARNING :
				   SEVERITY_ERROR;
		if (++counts[severity] <= MAX_REPORTS)
			report_overflow(decider, decision, room, severity);
		quarantine(decider, i, PORT_REFUSED);
	}
	for (enum severity severity = SEVERITY_WARNING; severity <= SEVERITY_ERROR; severity++)
		if (counts[severity] > MAX_REPORTS)
			diag_add(decider->diags, severity, NOWHERE,
				 "%zu more ports need more keys than their tables hold",
				 counts[severity] - MAX_REPORTS);
}

/* Any other fault keeps its status, and so its alarm. A stranger on the cable stays unknown. */
static void cut_off_isolated(struct decider *decider)
{
	for (size_t i = 0; decider->policy->isolated_count && i < decider->count; i++) {
		const struct decision *decision = &decider->ports[i];

		if (!port_is_excluded(decision->status) &&
		    decision_isolation(decider->policy, decision))
			quarantine(decider, i, decision->port ? PORT_ISOLATED : PORT_UNKNOWN);
	}
}

static void run_steps(struct decider *decider)
{
	size_t errors = decider->diags->errors;

	build_tables(decider);
	if (decider->no_memory)
		return;
	assert_musts(decider, false);
	assert_isolation(decider);
	assert_nevers(decider);
	for (size_t i = 0; i < decider->count; i++)
		if (decider->facts[i].fault)
			quarantine(decider, i, (enum port_status)decider->facts[i].fault);
	cut_off_isolated(decider);
	check_capacities(decider);
	if (decider->fabric && decider->diags->errors == errors)
		assert_musts(decider, true);
}

struct decisions *decide(struct policy *policy, struct fabric *fabric,
			 const struct decide_options *options, struct diags *diags)
{
	size_t most = policy->port_count + (fabric ? fabric->endport_count : 0);
	struct diags ignored = { 0 };
	struct arena *arena;
	struct decisions *decisions = decisions_new(policy, fabric, &arena);
	struct decider decider = { .policy = policy,
				   .fabric = fabric,
				   .decisions = decisions,
				   .in_force = options ? options->in_force : NULL,
				   .diags = diags ? diags : &ignored,
				   .tables = calloc(most + 1, sizeof(struct table *)),
				   .facts = calloc(most + 1, sizeof(struct port_facts)),
				   .positions = calloc(policy->port_count + 1, sizeof(uint32_t)),
				   .sm_guid = fabric ? fabric->sm_guid : 0 };

	if (decisions) {
		decider.arena = arena;
		decider.ports = arena_array(arena, most, sizeof(*decider.ports));
	}
	decider.no_memory = !decisions || !decider.ports || !decider.tables || !decider.facts ||
			    !decider.positions;
	if (!decider.no_memory) {
		list_ports(&decider);
		decisions->ports = decider.ports;
		decisions->count = decider.count;
		decisions->allow_both_pkeys = options && options->allow_both_pkeys;
		run_steps(&decider);
	}
	free(decider.tables);
	free(decider.facts);
	free(decider.positions);
	diags_free(&ignored);
	if (!decider.no_memory)
		return decisions;
	decisions_unref(decisions);
	diag_no_memory(decider.diags);
	return NULL;
}
