/* SPDX-License-Identifier: BSD-2-Clause */
/* Decides which old partitions are tenants and services, and what each is called. */
#include <ctype.h>
#include <stdio.h>

#include "cli/import/draft.h"

#define MAX_NAME 48
#define NAME_SIZE (MAX_NAME + 16)

/* Keeps what a policy's name may hold, and puts one '-' for each run of anything else. */
static void clean_name(const char *raw, char *name)
{
	size_t length = 0;

	for (; *raw && length < MAX_NAME; raw++) {
		unsigned char byte = (unsigned char)*raw;

		if (byte < 0x80 && (length ? isalnum(byte) || byte == '_' : isalpha(byte)))
			name[length++] = *raw;
		else if (length && name[length - 1] != '-')
			name[length++] = '-';
	}
	while (length && name[length - 1] == '-')
		length--;
	name[length] = '\0';
}

/* Takes the name, in any letter case, if it is still free. */
static bool claim_name(struct draft *draft, json_t *taken, const char *name)
{
	char lower[NAME_SIZE] = "";

	for (size_t i = 0; name[i] && i + 1 < sizeof(lower); i++)
		lower[i] = (char)tolower((unsigned char)name[i]);
	if (json_object_get(taken, lower) ||
	    (draft->inventory && policy_find_host(draft->inventory, name)))
		return false;
	draft->failed |= json_object_set_new(taken, lower, json_true()) != 0;
	return true;
}

static void name_section(struct draft *draft, json_t *taken, const struct old_partition *partition)
{
	char stem[MAX_NAME + 1], name[NAME_SIZE];

	clean_name(partition->name, stem);
	snprintf(name, sizeof(name), "%s", stem);
	if (!*name || !claim_name(draft, taken, name)) {
		snprintf(name, sizeof(name), "%s-%04x", *stem ? stem : "pkey", partition->pkey);
		for (uint16_t count = 2; !claim_name(draft, taken, name); count++)
			snprintf(name, sizeof(name), "%s-%04x-%u", *stem ? stem : "pkey",
				 partition->pkey, count);
	}
	draft->sections[partition->pkey].name = arena_strdup(draft->arena, name);
	draft->failed |= !draft->sections[partition->pkey].name;
}

void draft_name_sections(struct draft *draft, struct diags *diags)
{
	const struct outcome *outcome = draft->outcome;
	json_t *taken = json_object();

	for (enum keyword keyword = KEYWORD_ALL; keyword < KEYWORD_COUNT; keyword++)
		claim_name(draft, taken, keyword_name(keyword));
	claim_name(draft, taken, "management");
	claim_name(draft, taken, "default");
	draft->sections[PKEY_DEFAULT].name = "default";
	for (uint16_t key = 1; key < PKEY_DEFAULT && !draft->failed; key++) {
		const struct old_partition *partition = outcome->old->by_key[key];

		if (partition &&
		    (outcome_holders(outcome, key)->ports || outcome_has_keyword(outcome, key)))
			name_section(draft, taken, partition);
		else if (partition)
			diag_note(diags, partition->place,
				  "\"%.60s\" (0x%04x) has no members, so the policy leaves it out",
				  partition->name, key);
	}
	json_decref(taken);
	draft_forget_shapes(draft);
}

void draft_forget_shapes(struct draft *draft)
{
	for (size_t key = 0; key < PKEY_COUNT; key++)
		draft->sections[key].kind = PARTITION_PLAIN;
	draft->has_shapes = false;
}

uint16_t draft_tenant_of(const struct draft *draft, const struct old_port *port)
{
	return draft->sections[port->index0].kind == PARTITION_TENANT ? port->index0 : 0;
}

/* Whether it has nothing that only a plain partition can state. */
static bool is_simple(const struct draft *draft, uint16_t key)
{
	const struct old_partition *partition = draft->outcome->old->by_key[key];
	const struct old_group *group = &partition->broadcast;

	array_for_each(holder, &outcome_holders(draft->outcome, key)->list)
		if (holder_member(holder)->membership == MEMBER_BOTH)
			return false;
	if (partition->groups.count || (group->sl && !draft->sections[key].class_sl))
		return false;
	return !partition->ipoib || (!(group->scopes & ~(1U << LINK_LOCAL_SCOPE)) &&
				     (!group->qkey || group->qkey == IPOIB_QKEY) &&
				     !group->traffic_class && !group->flow_label);
}

static bool may_have_shape(const struct draft *draft, uint16_t key)
{
	const struct draft_section *section = &draft->sections[key];

	return section->name && section->kind == PARTITION_PLAIN &&
	       !outcome_has_keyword(draft->outcome, key) && is_simple(draft, key);
}

/* A port that is singled out as a full member of the default partition. */
static bool is_management(const struct draft *draft, const struct old_port *port)
{
	return port->is_sm || (member_is_full(old_port_member(port, PKEY_DEFAULT)) &&
			       !member_is_full(old_port_member(outcome_other(draft->outcome, port),
							       PKEY_DEFAULT)));
}

static bool is_tenant(const struct draft *draft, uint16_t key)
{
	bool any_full = false;

	array_for_each(holder, &outcome_holders(draft->outcome, key)->list) {
		if (holder_port(holder)->index0 != key || holder_port(holder)->type != NODE_CA ||
		    is_management(draft, holder_port(holder)))
			return false;
		any_full |= holder->full;
	}
	return any_full;
}

/* Its full members are in no tenant, and its limited ones are whole tenants. */
static bool is_service(const struct draft *draft, uint16_t key)
{
	const struct outcome *outcome = draft->outcome;
	size_t providers = 0, users = 0, tenant_ports = 0;

	array_for_each(holder, &outcome_holders(outcome, key)->list) {
		uint16_t tenant = draft_tenant_of(draft, holder_port(holder));
		const struct key_holders *peers = outcome_holders(outcome, tenant);

		if (holder->full == (tenant != 0) || holder_port(holder)->type != NODE_CA)
			return false;
		providers += !tenant;
		users += tenant != 0;
		if (!tenant)
			continue;
		if (!old_port_member(holder_port(peers->list.items), key))
			return false;
		if (holder_port(peers->list.items) == holder_port(holder))
			tenant_ports += peers->ports;
	}
	return providers && users && users == tenant_ports;
}

/* A port with one service has its key at index 0, unless it is in management. */
static bool drop_misindexed_services(struct draft *draft, const struct old_port *port)
{
	bool management = is_management(draft, port);
	size_t count = 0;
	uint16_t last = 0;

	for (size_t i = 0; i < port->membership_count; i++)
		if (member_is_full(&port->memberships[i]) &&
		    draft->sections[port->memberships[i].pkey].kind == PARTITION_SERVICE) {
			count++;
			last = port->memberships[i].pkey;
		}
	if (!count || port->index0 == (count == 1 && !management ? last : PKEY_DEFAULT))
		return false;
	for (size_t i = 0; i < port->membership_count; i++)
		if (member_is_full(&port->memberships[i]) &&
		    (management || port->memberships[i].pkey != port->index0) &&
		    draft->sections[port->memberships[i].pkey].kind == PARTITION_SERVICE)
			draft->sections[port->memberships[i].pkey].kind = PARTITION_PLAIN;
	return true;
}

static bool is_built_in_default(const struct draft *draft)
{
	const struct outcome *outcome = draft->outcome;

	for (enum keyword kind = KEYWORD_ALL_CAS; kind <= KEYWORD_SELF; kind++)
		if (old_port_member(&outcome->others[kind], PKEY_DEFAULT)->membership !=
		    (kind == KEYWORD_SELF ? MEMBER_FULL : MEMBER_LIMITED))
			return false;
	for (size_t i = 0; i < outcome->count; i++)
		if (outcome->ports[i].is_sm &&
		    !member_is_full(old_port_member(&outcome->ports[i], PKEY_DEFAULT)))
			return false;
	return !outcome->old->by_key[PKEY_DEFAULT]->virtual_ports && is_simple(draft, PKEY_DEFAULT);
}

void draft_find_shapes(struct draft *draft)
{
	bool dropped = true;

	draft->has_shapes = true;
	for (uint16_t key = 1; key < PKEY_DEFAULT; key++)
		if (may_have_shape(draft, key) && is_tenant(draft, key))
			draft->sections[key].kind = PARTITION_TENANT;
	for (uint16_t key = 1; key < PKEY_DEFAULT; key++)
		if (may_have_shape(draft, key) && is_service(draft, key))
			draft->sections[key].kind = PARTITION_SERVICE;
	while (dropped) {
		dropped = false;
		for (size_t i = 0; i < draft->outcome->count; i++)
			dropped |= drop_misindexed_services(draft, &draft->outcome->ports[i]);
	}
	if (is_built_in_default(draft))
		draft->sections[PKEY_DEFAULT].kind = PARTITION_DEFAULT;
}
