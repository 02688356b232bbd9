/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The built-in assertion. Key by key, on the tables: a tenant's port that reaches another tenant's,
 * or would reach a card that the policy does not name, must be in that partition's `bridges`.
 */
#include <stdlib.h>

#include "policy/decide/decider.h"

struct witness {
	const struct decision *port; /* NULL for none */
	const struct rule *rule;
};

/* Holders of one key from two different tenants, which is enough to find a stranger to any. */
struct holders {
	struct witness any[2];
	struct witness full[2];
	const struct partition *reported; /* the tenant last reported for this key */
};

/* Refusing fewer ports may be enough, so the likelier culprits go first. */
enum round {
	ROUND_SUBNET_MANAGER,
	ROUND_FULL_MEMBERS,
	ROUND_ALL,
};

struct isolation {
	struct decider *decider;
	struct holders *holders; /* for each partition */
	size_t violations;
	size_t errors;
};

static void remember(struct witness pair[2], struct witness witness)
{
	if (!pair[0].port)
		pair[0] = witness;
	else if (!pair[1].port && pair[0].port->port->tenant != witness.port->port->tenant)
		pair[1] = witness;
}

static void find_holders(struct isolation *isolation)
{
	struct decider *decider = isolation->decider;

	decider->visit++;
	for (size_t p = 0; p < decider->policy->partition_count; p++)
		isolation->holders[p] = (struct holders){ 0 };
	for (size_t i = 0; i < decider->count; i++) {
		const struct decision *port = &decider->ports[i];

		if (!port->tenant || decider->tables[i]->visit == decider->visit)
			continue;
		decider->tables[i]->visit = decider->visit;
		for (size_t k = 0; k < port->pkeys.count; k++) {
			struct witness witness = { port, &port->rules[k] };
			struct holders *holders =
				&isolation->holders[partition_index(decider->policy, witness.rule)];

			remember(holders->any, witness);
			if (pkey_is_full(port->pkeys.keys[k]))
				remember(holders->full, witness);
		}
	}
}

static const struct witness *find_stranger(const struct witness pair[2],
					   const struct partition *tenant)
{
	for (size_t i = 0; i < 2; i++)
		if (pair[i].port && pair[i].port->port->tenant != tenant)
			return &pair[i];
	return NULL;
}

const struct keyword_member *find_open_door(const struct partition *partition, bool full)
{
	static const enum keyword kinds[] = { KEYWORD_ALL_CAS, KEYWORD_ALL_ROUTERS };
	static const struct keyword_member built_in = { .membership = MEMBER_LIMITED };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const struct keyword_member *door = &partition->keywords[kinds[i]];

		if (!door->membership)
			door = &partition->keywords[KEYWORD_ALL];
		if (door->membership >= (full ? MEMBER_LIMITED : MEMBER_FULL))
			return door;
	}
	return full && partition->pkey == PKEY_DEFAULT ? &built_in : NULL;
}

static void describe_other_side(const struct policy *policy, const struct witness *stranger,
				const struct keyword_member *door, struct buf *out)
{
	if (stranger)
		buf_printf(out, "%s of tenant '%s' (%s)",
			   name_of_port(policy, stranger->port->guid).text,
			   stranger->port->port->tenant->name,
			   name_of_place(stranger->rule->place).text);
	else
		buf_printf(out, "any unknown card (%s)", name_of_place(door->place).text);
}

static void report(struct isolation *isolation, struct witness own, const struct witness *stranger,
		   const struct keyword_member *door)
{
	struct decider *decider = isolation->decider;
	const struct partition *partition = own.rule->partition;
	const struct partition *tenant = own.port->tenant;
	struct holders *holders = &isolation->holders[partition_index(decider->policy, own.rule)];
	bool known = refused_already(decider, own.port->guid);
	struct buf rest = { 0 };

	isolation->violations++;
	if (!known && holders->reported == tenant)
		return;
	if (known ? isolation->violations > MAX_REPORTS : ++isolation->errors > MAX_REPORTS)
		return;
	holders->reported = known ? NULL : tenant;
	describe_other_side(decider->policy, stranger, door, &rest);
	buf_printf(&rest, " on key 0x%04x of partition '%s'; ", partition->pkey, partition->name);
	if (own.port->guid == decider->sm_guid && own.rule->by_keyword)
		buf_puts(&rest, "it is the subnet manager's port, so move it from the tenant to "
				"management");
	else
		buf_printf(&rest,
			   "take it out, or if that is meant, add \"%s\" to the partition's "
			   "bridges",
			   tenant->name);
	diag_add(decider->diags, known ? SEVERITY_WARNING : SEVERITY_ERROR,
		 own.rule->place.file ? own.rule->place : own.port->rules[0].place,
		 "isolation fails: %s of tenant '%s' (%s) reaches %s",
		 name_of_port(decider->policy, own.port->guid).text, tenant->name,
		 name_of_place(own.port->rules[0].place).text, buf_text(&rest));
	buf_free(&rest);
}

static bool violates(struct isolation *isolation, const struct decision *port, enum round round)
{
	const struct policy *policy = isolation->decider->policy;
	bool found = false;

	for (size_t k = 0; k < port->pkeys.count; k++) {
		const struct rule *rule = &port->rules[k];
		const struct holders *holders = &isolation->holders[partition_index(policy, rule)];
		bool full = pkey_is_full(port->pkeys.keys[k]);
		const struct keyword_member *door;
		const struct witness *stranger;

		if (!full && round != ROUND_ALL)
			continue;
		stranger = find_stranger(full ? holders->any : holders->full, port->tenant);
		door = find_open_door(rule->partition, full);
		if ((stranger || door) && !partition_bridges(rule->partition, port->tenant)) {
			report(isolation, (struct witness){ port, rule }, stranger, door);
			found = true;
		}
	}
	return found;
}

static void run_round(struct isolation *isolation, enum round round)
{
	struct decider *decider = isolation->decider;

	/* Ports with one table are in one tenant, so a table that passes clears them all. */
	decider->visit++;
	for (size_t i = 0; i < decider->count; i++) {
		const struct decision *port = &decider->ports[i];

		if (!port->tenant || decider->tables[i]->visit == decider->visit ||
		    (round == ROUND_SUBNET_MANAGER && port->guid != decider->sm_guid))
			continue;
		if (violates(isolation, port, round))
			quarantine(decider, i, PORT_REFUSED);
		else
			decider->tables[i]->visit = decider->visit;
	}
}

void assert_isolation(struct decider *decider)
{
	struct isolation isolation = {
		.decider = decider,
		.holders = calloc(decider->policy->partition_count, sizeof(struct holders)),
	};
	size_t counted = SIZE_MAX;

	if (!isolation.holders) {
		decider->no_memory = true;
		return;
	}
	for (enum round round = ROUND_SUBNET_MANAGER; round <= ROUND_ALL; round++) {
		if (counted != isolation.violations)
			find_holders(&isolation);
		counted = isolation.violations;
		run_round(&isolation, round);
	}
	if (isolation.errors > MAX_REPORTS)
		diag_error(decider->diags, NOWHERE, "isolation fails for %zu keys of ports in all",
			   isolation.violations);
	free(isolation.holders);
}
