/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps tenants apart among ports that are held. */
#include "policy/takeover.h"

#include <errno.h>
#include <stdlib.h>

#define SEVERAL_TENANTS UINT16_MAX

bool takeover_agrees(struct pkeys table, struct pkeys decided)
{
	for (size_t i = 0; i < decided.count; i++)
		if (decided.keys[i] != PKEY_DEFAULT && !pkeys_cover(table, decided.keys[i]))
			return false;
	for (size_t i = 0; i < table.count; i++)
		if (pkey_base(table.keys[i]) && !pkeys_cover(decided, pkey_base(table.keys[i])))
			return false;
	return true;
}

bool takeover_predates_idle(struct pkeys table, const struct decision *decision)
{
	if (!decision->port || !decision->port->idle)
		return false;
	for (size_t i = 0; i < decision->pkeys.count; i++)
		if (pkeys_contain(table, decision->pkeys.keys[i]) ==
		    (decision->rules[i].partition->kind == PARTITION_SERVICE))
			return false;
	for (size_t i = 0; i < table.count; i++)
		if (pkey_base(table.keys[i]) && !pkeys_contain(decision->pkeys, table.keys[i]))
			return false;
	return true;
}

static bool is_tenant_key(const struct policy *policy, uint16_t pkey)
{
	const struct partition *partition = policy_find_pkey(policy, pkey_base(pkey));

	return partition && partition->kind == PARTITION_TENANT;
}

/* The key of the tenant that the port is in, or 0. A key the policy lacks may be a new tenant's. */
static uint16_t tenant_key_of(const struct policy *policy, const struct running_port *port)
{
	uint16_t first = port->count ? pkey_base(port->keys[0]) : 0;

	if (first && !policy_find_pkey(policy, first))
		return first;
	for (size_t i = 0; i < port->count; i++)
		if (is_tenant_key(policy, port->keys[i]))
			return pkey_base(port->keys[i]);
	return 0;
}

static bool is_deliberate_bridge(const struct decision *decision, uint16_t pkey)
{
	for (size_t i = 0; i < decision->pkeys.count; i++)
		if (decision->pkeys.keys[i] == pkey)
			return decision->rules[i].partition->kind == PARTITION_PLAIN;
	return false;
}

/*
 * The former master may well have moved the port into this tenant. But it did not know our leases,
 * and a master that worked beside us may have used the key for a tenant of its own.
 */
static bool may_have_joined(const struct policy *policy, const struct running_port *port,
			    uint16_t tenant_key)
{
	const struct partition *tenant = policy_find_pkey(policy, tenant_key);

	return !tenant || tenant == port->decision->tenant || !(tenant->lease || port->was_cut_off);
}

static uint16_t safe_form(const struct policy *policy, const struct running_port *port,
			  uint16_t tenant_key, const uint16_t *holders, uint16_t pkey)
{
	const struct decision *decision = port->decision;
	uint16_t base = pkey_base(pkey);

	if (base == tenant_key)
		return may_have_joined(policy, port, tenant_key) ? pkey : 0;
	if (is_tenant_key(policy, pkey))
		return 0;
	if (!pkey_is_full(pkey) || is_deliberate_bridge(decision, pkey))
		return pkey;
	if (base == PKEY_DEFAULT)
		return tenant_key || !pkeys_contain(decision->pkeys, pkey) ? base : pkey;
	return tenant_key && holders[base] == SEVERAL_TENANTS ? 0 : pkey;
}

int takeover_separate(const struct policy *policy, struct running_port *ports, size_t count)
{
	/* By key: the one tenant whose ports hold it, 0 for none, or SEVERAL_TENANTS. */
	uint16_t *holders = calloc(PKEY_COUNT, sizeof(*holders));

	if (!holders)
		return -ENOMEM;

	for (struct running_port *port = ports; port < ports + count; port++) {
		uint16_t tenant_key = tenant_key_of(policy, port);

		for (size_t i = 0; tenant_key && i < port->count; i++) {
			uint16_t *holder = &holders[pkey_base(port->keys[i])];

			*holder = !*holder || *holder == tenant_key ? tenant_key : SEVERAL_TENANTS;
		}
	}
	for (struct running_port *port = ports; port < ports + count; port++) {
		uint16_t tenant_key = tenant_key_of(policy, port);

		for (size_t i = 0; i < port->count; i++)
			port->keys[i] = safe_form(policy, port, tenant_key, holders, port->keys[i]);
	}
	free(holders);
	return 0;
}
