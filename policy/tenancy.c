/* SPDX-License-Identifier: BSD-2-Clause */
/* Looks a port up in an earlier policy or its record, and writes and reads that record. */
#include "policy/tenancy.h"

#include "lib/base/text.h"

#define RECORD_VERSION 1

static json_t *entry_of(const json_t *ports, uint64_t guid)
{
	char text[GUID_TEXT_SIZE];

	return ports ? json_object_get(ports, guid_format(text, guid)) : NULL;
}

static struct former_tenant tenant_in(const json_t *entry)
{
	return (struct former_tenant){ json_member_text(entry, "tenant", NULL),
				       (uint16_t)json_member_integer(entry, "pkey", 0) };
}

struct former_tenant tenancy_tenant_of(struct tenancy tenancy, uint64_t guid)
{
	const struct inventory_port *port;

	if (!tenancy.policy)
		return tenant_in(entry_of(json_object_get(tenancy.record, "ports"), guid));
	port = policy_find_port(tenancy.policy, guid);
	if (!port || !port->tenant || port->tenant->lease)
		return (struct former_tenant){ 0 };
	return (struct former_tenant){ port->tenant->name, port->tenant->pkey };
}

bool tenancy_had_member(struct tenancy tenancy, uint16_t pkey, uint64_t guid)
{
	const json_t *entry = entry_of(json_object_get(tenancy.record, "ports"), guid), *key;
	const struct partition *old =
		tenancy.policy ? policy_find_pkey(tenancy.policy, pkey) : NULL;
	size_t i;

	json_array_foreach(json_object_get(entry, "partitions"), i, key)
		if (json_integer_value(key) == pkey)
			return true;
	return old && old->kind == PARTITION_PLAIN && partition_find_member(old, guid);
}

static bool add_members(json_t *ports, const struct partition *partition)
{
	for (size_t i = 0; i < partition->member_count; i++) {
		json_t *entry = entry_of(ports, partition->members[i].port->guid);

		if (entry && json_array_append_new(json_object_get(entry, "partitions"),
						   json_integer(partition->pkey)))
			return false;
	}
	return true;
}

void tenancy_render(const struct policy *policy, struct buf *out)
{
	json_t *ports = json_object(), *record;
	bool good = true;

	for (size_t i = 0; ports && i < policy->port_count; i++) {
		uint64_t guid = policy->ports[i].guid;
		struct former_tenant tenant =
			tenancy_tenant_of((struct tenancy){ .policy = policy }, guid);
		char text[GUID_TEXT_SIZE];

		if (tenant.name)
			ports = json_with(ports, guid_format(text, guid),
					  json_pack("{ss si s[]}", "tenant", tenant.name, "pkey",
						    tenant.pkey, "partitions"));
	}
	for (size_t i = 0; good && i < policy->partition_count; i++)
		if (policy->partitions[i].kind == PARTITION_PLAIN)
			good = add_members(ports, &policy->partitions[i]);
	record = json_pack("{si so}", "version", RECORD_VERSION, "ports", ports);
	buf_add_json(out, good ? record : NULL, JSON_INDENT(1) | JSON_SORT_KEYS);
	buf_putc(out, '\n');
	json_decref(record);
}

static bool is_entry(const char *guid, const json_t *entry, const json_t *ports)
{
	const json_t *partitions = json_object_get(entry, "partitions"), *key;
	struct former_tenant tenant = tenant_in(entry);
	uint64_t number;
	size_t i;

	json_array_foreach(partitions, i, key)
		if (!json_is_integer(key))
			return false;
	return json_is_array(partitions) && tenant.name && tenant.pkey &&
	       parse_u64(guid, &number) && entry_of(ports, number) == entry;
}

json_t *tenancy_parse(const char *text, size_t size)
{
	size_t mark = text_bom_length(text, size);
	json_t *record = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, NULL);
	json_t *ports = json_object_get(record, "ports"), *entry;
	bool good = json_is_object(ports) &&
		    json_member_integer(record, "version", 0) == RECORD_VERSION;
	const char *guid;

	json_object_foreach(ports, guid, entry)
		good = good && is_entry(guid, entry, ports);
	if (good)
		return record;
	json_decref(record);
	return NULL;
}
