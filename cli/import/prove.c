/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs the written policy through the real evaluator, and compares with the old file's outcome. */
#include <stdlib.h>

#include "cli/import/draft.h"
#include "lib/base/text.h"
#include "policy/evaluate.h"

struct table_keys ARRAY_OF(uint16_t);

struct prover {
	const struct draft *draft;
	struct policy *policy;
	struct diags *diags;
};

static void format_keys(const uint16_t *keys, size_t count, struct buf *out)
{
	for (size_t i = 0; i < count; i++)
		buf_printf(out, "%s0x%04x", i ? " " : "", keys[i]);
}

static void add_keys(const struct prover *prover, const struct old_member *member,
		     bool asked_index0, struct table_keys *keys)
{
	uint16_t limited = member->pkey, full = member->pkey | PKEY_FULL;
	bool both = member->membership == MEMBER_BOTH && prover->draft->options->allow_both_pkeys;

	/* Of the two entries of "both", indx0 goes to the limited one, which OpenSM adds last. */
	if (both && asked_index0)
		array_add(keys, limited);
	array_add(keys, member_is_full(member) ? full : limited);
	if (both && !asked_index0)
		array_add(keys, limited);
}

static void old_keys(const struct prover *prover, const struct old_port *port,
		     struct table_keys *keys)
{
	add_keys(prover, old_port_member(port, port->index0),
		 old_port_asks_index0(port, port->index0), keys);
	for (size_t i = 0; i < port->membership_count; i++)
		if (port->memberships[i].pkey != port->index0)
			add_keys(prover, &port->memberships[i], false, keys);
}

static void report(const struct prover *prover, const char *who, struct pkeys old, struct pkeys new)
{
	struct buf text = { 0 };

	format_keys(old.keys, old.count, &text);
	buf_puts(&text, " from this file, but ");
	format_keys(new.keys, new.count, &text);
	diag_error(
		prover->diags, WHOLE_FILE(prover->draft->outcome->old->file),
		"no policy says the same: %s gets %s from the nearest policy; simplify the rules "
		"for that port",
		who, buf_text(&text));
	buf_free(&text);
}

static bool agrees(const struct prover *prover, const struct old_port *port,
		   const struct decision *decision, const char *who)
{
	struct table_keys keys = { 0 };
	struct pkeys old;
	bool same;

	old_keys(prover, port, &keys);
	old = (struct pkeys){ keys.items, (uint16_t)keys.count };
	same = !keys.failed && pkeys_equivalent(old, decision->pkeys);
	if (keys.failed)
		diag_no_memory(prover->diags);
	else if (!same)
		report(prover, who, old, decision->pkeys);
	array_free(&keys);
	return same;
}

/* Only such a port may be missing from the policy; the stand-ins then prove it. */
static bool is_like_any_other(const struct outcome *outcome, const struct old_port *port)
{
	const struct old_port *other = outcome_other(outcome, port);
	bool same =
		port->index0 == other->index0 && port->membership_count == other->membership_count;

	for (size_t i = 0; same && i < port->membership_count; i++)
		same = port->memberships[i].pkey == other->memberships[i].pkey &&
		       port->memberships[i].membership == other->memberships[i].membership;
	return same;
}

static bool prove_known_ports(const struct prover *prover)
{
	const struct draft *draft = prover->draft;
	struct evaluate_options options = { .decide.allow_both_pkeys =
						    draft->options->allow_both_pkeys };
	struct decisions *decisions =
		evaluate(prover->policy, draft->fabric, &options, prover->diags);
	bool same = decisions && !prover->diags->errors;
	char guid[GUID_TEXT_SIZE];

	for (size_t i = 0; same && i < draft->outcome->count; i++) {
		const struct old_port *port = &draft->outcome->ports[i];
		const struct decision *decision = decisions_find(decisions, port->guid);

		/* A stand-in proves a subnet manager that the evaluator cannot see here. */
		if (port->is_sm && !port->seen)
			continue;
		same = decision ? agrees(prover, port, decision, guid_format(guid, port->guid)) :
				  is_like_any_other(draft->outcome, port);
	}
	decisions_unref(decisions);
	return same;
}

static const struct old_port *find_port(const struct outcome *outcome, uint64_t guid)
{
	return bsearch(&guid, outcome->ports, outcome->count, sizeof(*outcome->ports),
		       compare_guids);
}

/* A port of each keyword's kind that nothing names, on one switch with room for every key. */
static struct fabric *stand_in_fabric(const struct outcome *outcome, uint64_t *guids)
{
	struct fabric_port *ports[KEYWORD_COUNT] = { NULL };
	struct fabric *fabric = fabric_new();
	uint64_t spare = UINT64_MAX;

	for (enum keyword kind = KEYWORD_ALL_CAS; fabric && kind <= KEYWORD_SELF; kind++) {
		enum node_type type = outcome->others[kind].type;
		struct fabric_node *node;

		do
			guids[kind] = --spare;
		while (find_port(outcome, spare) || spare == outcome->sm_guid);
		if (kind == KEYWORD_SELF && !outcome->fabric && outcome->sm_guid)
			guids[kind] = outcome->sm_guid;
		node = fabric_add_node(fabric, type, guids[kind], KEYWORD_COUNT, "");
		if (!node) {
			fabric_unref(fabric);
			return NULL;
		}
		for (size_t number = 0; number <= KEYWORD_COUNT; number++)
			node->ports[number].pkey_capacity = UINT16_MAX;
		node->ports[type == NODE_SWITCH ? 0 : 1].guid = guids[kind];
		ports[kind] = &node->ports[1];
	}
	if (!fabric)
		return NULL;
	for (enum keyword kind = KEYWORD_ALL_CAS; kind <= KEYWORD_SELF; kind++)
		if (kind != KEYWORD_ALL_SWITCHES)
			fabric_link(ports[kind], &ports[KEYWORD_ALL_SWITCHES]->node->ports[kind]);
	fabric->sm_guid = guids[KEYWORD_SELF];
	if (fabric_finish(fabric) == 0)
		return fabric;
	fabric_unref(fabric);
	return NULL;
}

static bool prove_other_ports(const struct prover *prover)
{
	static const char *const names[KEYWORD_COUNT] = {
		[KEYWORD_ALL_CAS] = "a new card",
		[KEYWORD_ALL_SWITCHES] = "a new switch",
		[KEYWORD_ALL_ROUTERS] = "a new router",
		[KEYWORD_SELF] = "the subnet manager's port",
	};
	const struct outcome *outcome = prover->draft->outcome;
	struct decide_options options = { .allow_both_pkeys =
						  prover->draft->options->allow_both_pkeys };
	uint64_t guids[KEYWORD_COUNT];
	struct fabric *fabric = stand_in_fabric(outcome, guids);
	struct decisions *decisions =
		fabric ? decide(prover->policy, fabric, &options, NULL) : NULL;
	bool same = decisions != NULL;

	if (!decisions)
		diag_no_memory(prover->diags);
	for (enum keyword kind = KEYWORD_ALL_CAS; same && kind <= KEYWORD_SELF; kind++) {
		const struct old_port *named = find_port(outcome, guids[kind]);
		const struct decision *decision = decisions_find(decisions, guids[kind]);

		same = decision && agrees(prover, named ? named : &outcome->others[kind], decision,
					  names[kind]);
	}
	decisions_unref(decisions);
	fabric_unref(fabric);
	return same;
}

/* The evaluator decides for no virtual port, so here the keyword itself is compared. */
static bool prove_virtual_ports(const struct prover *prover)
{
	const struct old_config *old = prover->draft->outcome->old;

	for (size_t i = 0; i < prover->policy->partition_count; i++) {
		const struct partition *partition = &prover->policy->partitions[i];
		const struct keyword_member *member = &partition->keywords[KEYWORD_ALL_VCAS];

		if (member->membership != old->by_key[partition->pkey]->virtual_ports ||
		    member->index0 != (old->virtual_index0 == partition->pkey))
			return false;
	}
	return true;
}

bool draft_prove(const struct draft *draft, struct bundle *files, struct diags *diags)
{
	struct prover prover = { draft, policy_compile(files, diags), diags };
	bool proved = prover.policy && prove_known_ports(&prover) && prove_other_ports(&prover) &&
		      prove_virtual_ports(&prover);

	policy_unref(prover.policy);
	return proved;
}
