/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the old keys that let a tenant reach another tenant, or an HCA that nobody has named. */
#include <string.h>

#include "cli/import/draft.h"

#define NAMES_SHOWN 6

static void warn(const struct draft *draft, uint16_t pkey, size_t tenants, bool open,
		 struct diags *diags)
{
	const struct old_partition *partition = draft->outcome->old->by_key[pkey];
	const char *name = draft->sections[pkey].joins;
	struct buf names = { 0 };

	for (size_t i = 0; *name && i < NAMES_SHOWN; i++, name += strcspn(name, "\n") + 1)
		buf_printf(&names, "%s%.*s", i ? ", " : "", (int)strcspn(name, "\n"), name);
	if (*name)
		buf_printf(&names, " and %zu more", tenants - NAMES_SHOWN);
	diag_warning(
		diags, partition->place,
		"\"%.60s\" (0x%04x) joins %s %s%s, and the policy keeps that; if they are to be "
		"apart, take them out of it, and if one tenant serves the others, make it a share",
		partition->name, pkey, tenants > 1 ? "the tenants" : "tenant", buf_text(&names),
		open ? " and any unknown card" : "");
	buf_free(&names);
}

/* `marks` has, for each tenant's key, the last partition in which that tenant was met. */
static void find_joins(struct draft *draft, uint16_t pkey, uint16_t *marks, struct diags *diags)
{
	const struct old_port *others = draft->outcome->others;
	const struct old_member *hca = old_port_member(&others[KEYWORD_ALL_CAS], pkey);
	const struct old_member *router = old_port_member(&others[KEYWORD_ALL_ROUTERS], pkey);
	enum membership virtual_ports = draft->outcome->old->by_key[pkey]->virtual_ports;
	bool any_full =
		member_is_full(hca) || member_is_full(router) || virtual_ports >= MEMBER_FULL;
	bool open = hca || router || virtual_ports;
	struct buf lines = { 0 };
	size_t tenants = 0;

	array_for_each(holder, &outcome_holders(draft->outcome, pkey)->list) {
		uint16_t tenant = draft_tenant_of(draft, holder_port(holder));

		any_full |= tenant && holder->full;
		if (!tenant || marks[tenant] == pkey)
			continue;
		marks[tenant] = pkey;
		buf_printf(&lines, "%s\n", draft->sections[tenant].name);
		tenants++;
	}
	if (any_full && tenants + open > 1) {
		draft->sections[pkey].joins =
			lines.failed ? NULL : arena_strdup(draft->arena, buf_text(&lines));
		if (draft->sections[pkey].joins)
			warn(draft, pkey, tenants, open, diags);
		else
			diag_no_memory(diags);
	}
	buf_free(&lines);
}

void draft_find_joins(struct draft *draft, struct diags *diags)
{
	uint16_t *marks = arena_array(draft->arena, PKEY_COUNT, sizeof(*marks));

	if (!marks) {
		diag_no_memory(diags);
		return;
	}
	for (uint16_t key = 1; key < PKEY_COUNT; key++)
		if (draft->sections[key].name && draft->sections[key].kind == PARTITION_PLAIN)
			find_joins(draft, key, marks, diags);
}
