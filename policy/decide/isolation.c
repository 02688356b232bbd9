/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The built-in assertion. Key by key, on the tables: a tenant's port that reaches another tenant's,
 * or would reach an HCA that the policy does not name, must be in that partition's `bridges`.
 */
#include <stdlib.h>

#include "policy/decide/decider.h"

/* Refusing fewer ports may be enough, so the likelier culprits go first. */
enum stage {
	STAGE_SUBNET_MANAGER,
	STAGE_FULL_MEMBERS,
	STAGE_ALL,
};

struct isolation {
	struct decider *decider;
	struct key_index holders;          /* tenants' ports, each with its tenant as its party */
	const struct partition **reported; /* for each partition: the tenant last reported */
	size_t violations;
	size_t errors;
};

static void find_holders(struct isolation *isolation)
{
	struct decider *decider = isolation->decider;

	decider->visit++;
	key_index_reset(&isolation->holders);
	for (size_t p = 0; p < decider->policy->partition_count; p++)
		isolation->reported[p] = NULL;
	for (size_t i = 0; i < decider->count; i++) {
		const struct decision *port = &decider->ports[i];

		if (!port->tenant || decider->tables[i]->visit == decider->visit)
			continue;
		decider->tables[i]->visit = decider->visit;
		index_decision(&isolation->holders, port, port->tenant);
	}
}

const struct keyword_member *find_open_door(const struct partition *partition, bool full)
{
	static const enum keyword kinds[] = { KEYWORD_ALL_CAS, KEYWORD_ALL_ROUTERS,
					      KEYWORD_ALL_VCAS };
	static const struct keyword_member built_in = { .membership = MEMBER_LIMITED };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const struct keyword_member *door = &partition->keywords[kinds[i]];

		if (!door->membership && kinds[i] != KEYWORD_ALL_VCAS)
			door = &partition->keywords[KEYWORD_ALL];
		if (door->membership >= (full ? MEMBER_LIMITED : MEMBER_FULL))
			return door;
	}
	return full && partition->pkey == PKEY_DEFAULT ? &built_in : NULL;
}

static void describe_other_side(const struct policy *policy, const struct holder *stranger,
				const struct keyword_member *door, struct buf *out)
{
	if (stranger)
		buf_printf(out, "%s of tenant '%s' (%s)", holder_name(policy, stranger).text,
			   ((const struct partition *)stranger->party)->name,
			   holder_place(stranger).text);
	else
		buf_printf(out, "any unknown card (%s)", name_of_place(door->place).text);
}

static void report(struct isolation *isolation, const struct decision *port,
		   const struct rule *rule, const struct holder *stranger,
		   const struct keyword_member *door)
{
	struct decider *decider = isolation->decider;
	const struct partition *partition = rule->partition;
	const struct partition *tenant = port->tenant;
	const struct partition **reported =
		&isolation->reported[partition_index(decider->policy, rule)];
	bool known = refused_already(decider, port->guid);
	struct buf rest = { 0 };

	isolation->violations++;
	if (!known && *reported == tenant)
		return;
	if (known ? isolation->violations > MAX_REPORTS : ++isolation->errors > MAX_REPORTS)
		return;
	*reported = known ? NULL : tenant;
	describe_other_side(decider->policy, stranger, door, &rest);
	buf_printf(&rest, " on key 0x%04x of partition '%s'; ", partition->pkey, partition->name);
	if (port->guid == decider->sm_guid && rule->by_keyword)
		buf_puts(&rest, "it is the subnet manager's port, so move it from the tenant to "
				"management");
	else
		buf_printf(&rest,
			   "take it out, or if that is meant, add \"%s\" to the partition's "
			   "bridges",
			   tenant->name);
	diag_add(decider->diags, known ? SEVERITY_WARNING : SEVERITY_ERROR,
		 rule->place.file ? rule->place : port->rules[0].place,
		 "isolation fails: %s of tenant '%s' (%s) reaches %s",
		 name_of_port(decider->policy, port->guid).text, tenant->name,
		 name_of_place(port->rules[0].place).text, buf_text(&rest));
	buf_free(&rest);
}

static bool violates(struct isolation *isolation, const struct decision *port, enum stage stage)
{
	bool found = false;

	for (size_t k = 0; k < port->pkeys.count; k++) {
		const struct rule *rule = &port->rules[k];
		bool full = pkey_is_full(port->pkeys.keys[k]);
		const struct keyword_member *door;
		const struct holder *stranger;

		if (!full && stage != STAGE_ALL)
			continue;
		stranger =
			key_index_reached(&isolation->holders, port->pkeys.keys[k], port->tenant);
		door = find_open_door(rule->partition, full);
		if ((stranger || door) && !partition_bridges(rule->partition, port->tenant)) {
			report(isolation, port, rule, stranger, door);
			found = true;
		}
	}
	return found;
}

static void run_stage(struct isolation *isolation, enum stage stage)
{
	struct decider *decider = isolation->decider;

	/* Ports with one table are in one tenant, so a table that passes clears them all. */
	decider->visit++;
	for (size_t i = 0; i < decider->count; i++) {
		const struct decision *port = &decider->ports[i];

		if (!port->tenant || decider->tables[i]->visit == decider->visit ||
		    (stage == STAGE_SUBNET_MANAGER && port->guid != decider->sm_guid))
			continue;
		if (violates(isolation, port, stage))
			quarantine(decider, i, PORT_REFUSED);
		else
			decider->tables[i]->visit = decider->visit;
	}
}

void assert_isolation(struct decider *decider)
{
	struct isolation isolation = {
		.decider = decider,
		.reported =
			calloc(decider->policy->partition_count, sizeof(const struct partition *)),
	};
	size_t counted = SIZE_MAX;

	if (!isolation.reported) {
		decider->no_memory = true;
		return;
	}
	for (enum stage stage = STAGE_SUBNET_MANAGER; stage <= STAGE_ALL; stage++) {
		if (counted != isolation.violations)
			find_holders(&isolation);
		counted = isolation.violations;
		run_stage(&isolation, stage);
	}
	if (isolation.errors > MAX_REPORTS)
		diag_error(decider->diags, NOWHERE, "isolation fails for %zu keys of ports in all",
			   isolation.violations);
	decider->no_memory |= isolation.holders.failed;
	key_index_free(&isolation.holders);
	free(isolation.reported);
}
