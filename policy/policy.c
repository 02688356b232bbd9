/* SPDX-License-Identifier: BSD-2-Clause */
/* Lookups in a compiled policy, and its lifetime. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "policy/compiled.h"

struct policy *policy_ref(struct policy *policy)
{
	if (policy)
		atomic_fetch_add(&((struct compiled_policy *)policy)->references, 1);
	return policy;
}

void policy_unref(struct policy *policy)
{
	struct compiled_policy *whole = (struct compiled_policy *)policy;

	if (!whole || atomic_fetch_sub(&whole->references, 1) != 1)
		return;
	bundle_unref(policy->bundle);
	array_free(&whole->pins);
	arena_free(whole->arena);
}

const struct host *policy_find_host(const struct policy *policy, const char *name)
{
	return name_index_find(&compiled_of(policy)->hosts, name, strlen(name));
}

const struct partition *policy_find_partition(const struct policy *policy, const char *name)
{
	return name_index_find(&compiled_of(policy)->partitions, name, strlen(name));
}

const struct inventory_port *policy_find_port(const struct policy *policy, uint64_t guid)
{
	return bsearch(&guid, policy->ports, policy->port_count, sizeof(*policy->ports),
		       compare_guids);
}

const struct inventory_switch *policy_find_switch(const struct policy *policy, uint64_t guid)
{
	return bsearch(&guid, policy->switches, policy->switch_count, sizeof(*policy->switches),
		       compare_guids);
}

static int compare_partition(const void *pkey, const void *partition)
{
	return COMPARE(*(const uint16_t *)pkey, ((const struct partition *)partition)->pkey);
}

const struct partition *policy_find_pkey(const struct policy *policy, uint16_t pkey)
{
	pkey = pkey_base(pkey);
	return bsearch(&pkey, policy->partitions, policy->partition_count,
		       sizeof(*policy->partitions), compare_partition);
}

const struct inventory_port *policy_port_at(const struct policy *policy, uint64_t switch_guid,
					    uint8_t port_number)
{
	const struct inventory_switch *at = policy_find_switch(policy, switch_guid);

	const struct keyed *pin;
	uint64_t key;

	if (!at)
		return NULL;
	key = pin_key(policy, at, port_number);
	pin = array_find(&compiled_of(policy)->pins, &key, compare_guids);
	return pin ? pin->item : NULL;
}

const char *partition_kind_name(enum partition_kind kind)
{
	static const char *const names[] = { "default", "tenant", "service", "partition" };

	return names[kind];
}

const char *partition_noun(const struct partition *partition)
{
	return partition->owner ? "share" : partition_kind_name(partition->kind);
}

static int compare_member(const void *guid, const void *member)
{
	return COMPARE(*(const uint64_t *)guid, ((const struct member *)member)->port->guid);
}

const struct member *partition_find_member(const struct partition *partition, uint64_t guid)
{
	if (!partition->member_count)
		return NULL;
	return bsearch(&guid, partition->members, partition->member_count,
		       sizeof(*partition->members), compare_member);
}

static int compare_listed(const void *partition, const void *listed)
{
	return COMPARE((const struct partition *)partition,
		       *(const struct partition *const *)listed);
}

/* Partitions lie in one array, by key, so a list by key is in the order of addresses too. */
static bool is_listed(const struct partition *partition, const struct partition **list,
		      size_t count)
{
	return count &&
	       bsearch(partition, list, count, sizeof(const struct partition *), compare_listed);
}

bool partition_bridges(const struct partition *partition, const struct partition *tenant)
{
	return is_listed(tenant, partition->bridges, partition->bridge_count);
}

bool lease_pool_allows(const struct lease_pool *pool, const struct partition *service)
{
	return is_listed(service, pool->services, pool->service_count);
}

bool asserted_ports_have(const struct asserted_port *side, size_t count, uint64_t guid)
{
	return count && bsearch(&guid, side, count, sizeof(*side), compare_guids);
}

bool switch_lists_equal(const struct inventory_switch *const *a, size_t a_count,
			const struct inventory_switch *const *b, size_t b_count)
{
	for (size_t i = 0; i < a_count && i < b_count; i++)
		if (a[i]->guid != b[i]->guid)
			return false;
	return a_count == b_count;
}

const char *keyword_name(enum keyword keyword)
{
	static const char *const names[KEYWORD_COUNT] = { "ALL",         "ALL_CAS", "ALL_SWITCHES",
							  "ALL_ROUTERS", "SELF",    "ALL_VCAS" };

	return names[keyword];
}

bool partition_has_keywords(const struct partition *partition)
{
	for (enum keyword keyword = 0; keyword < KEYWORD_COUNT; keyword++)
		if (partition->keywords[keyword].membership)
			return true;
	return false;
}

enum keyword keyword_find(const char *text)
{
	enum keyword keyword = 0;

	while (keyword < KEYWORD_COUNT && strcmp(text, keyword_name(keyword)) != 0)
		keyword++;
	return keyword;
}

void policy_port_name(const struct policy *policy, uint64_t guid, struct buf *out)
{
	const struct inventory_port *port = policy_find_port(policy, guid);
	char text[GUID_TEXT_SIZE];

	if (!port || !port->host) {
		buf_puts(out, guid_format(text, guid));
		return;
	}
	buf_puts(out, port->host->name);
	buf_putc(out, ':');
	buf_puts(out, port->name);
}

struct short_name name_of_port(const struct policy *policy, uint64_t guid)
{
	const struct inventory_port *port = policy_find_port(policy, guid);
	struct short_name name;

	if (port && port->host)
		(void)snprintf(name.text, sizeof(name.text), "%.90s:%.30s", port->host->name,
			       port->name);
	else
		guid_format(name.text, guid);
	return name;
}

struct short_name name_of_place(struct place place)
{
	struct short_name name = { "built in" };

	if (place.file)
		(void)snprintf(name.text, sizeof(name.text), "%.110s:%u", place.file, place.line);
	return name;
}
