/* SPDX-License-Identifier: BSD-2-Clause */
/* Lookups in decisions, and their lifetime. */
#include <stdatomic.h>
#include <stdlib.h>

#include "lib/base/text.h"
#include "policy/decide/decider.h"

struct shared_decisions {
	struct decisions decisions;
	atomic_uint references;
	struct arena *arena;
};

const char *port_status_name(enum port_status status)
{
	static const char *const names[] = { "assigned",  "unassigned", "unknown", "misplaced",
					     "duplicate", "refused",    "isolated" };

	return names[status];
}

struct decisions *decisions_new(struct policy *policy, struct fabric *fabric, struct arena **arena)
{
	struct shared_decisions *shared = arena_new_object(sizeof(*shared), arena);

	if (!shared)
		return NULL;
	shared->arena = *arena;
	atomic_init(&shared->references, 1);
	shared->decisions.policy = policy_ref(policy);
	shared->decisions.fabric = fabric_ref(fabric);
	return &shared->decisions;
}

struct decisions *decisions_ref(struct decisions *decisions)
{
	if (decisions)
		atomic_fetch_add(&((struct shared_decisions *)decisions)->references, 1);
	return decisions;
}

void decisions_unref(struct decisions *decisions)
{
	struct shared_decisions *shared = (struct shared_decisions *)decisions;

	if (!shared || atomic_fetch_sub(&shared->references, 1) != 1)
		return;
	policy_unref(decisions->policy);
	fabric_unref(decisions->fabric);
	arena_free(shared->arena);
}

const struct decision *decisions_find(const struct decisions *decisions, uint64_t guid)
{
	return bsearch(&guid, decisions->ports, decisions->count, sizeof(*decisions->ports),
		       compare_guids);
}

void switch_name(const struct policy *policy, const struct fabric_node *node, struct buf *out)
{
	const struct inventory_switch *known = policy_find_switch(policy, node->guid);
	char guid[GUID_TEXT_SIZE];

	buf_puts(out, known ? known->name : guid_format(guid, node->guid));
}

void cabling_name(const struct policy *policy, const struct fabric_port *switch_port,
		  struct buf *out)
{
	switch_name(policy, switch_port->node, out);
	buf_printf(out, "/%u", switch_port->number);
}

const struct isolated_host *decision_isolation(const struct policy *policy,
					       const struct decision *decision)
{
	const struct fabric_port *edge = decision->seen ? fabric_edge_port(decision->seen) : NULL;

	return policy_isolation(policy, decision->port, edge ? edge->node->guid : 0,
				edge ? edge->number : 0);
}

bool refused_already(const struct decider *decider, uint64_t guid)
{
	const struct decision *old =
		decider->in_force ? decisions_find(decider->in_force, guid) : NULL;

	return old && old->status == PORT_REFUSED;
}

void index_decision(struct key_index *index, const struct decision *port, const void *party)
{
	for (size_t k = 0; k < port->pkeys.count; k++)
		key_index_add(index, port->pkeys.keys[k], port, party, &port->rules[k]);
}

struct short_name holder_name(const struct policy *policy, const struct holder *holder)
{
	return name_of_port(policy, ((const struct decision *)holder->port)->guid);
}

struct short_name holder_place(const struct holder *holder)
{
	return name_of_place(((const struct rule *)holder->cause)->place);
}
