/* SPDX-License-Identifier: BSD-2-Clause */
/* The fabric at the end of the period: its tenants, what they share, and where they are cabled. */
#include <stdlib.h>
#include <string.h>

#include "audit/report/survey.h"

#define MAX_PORT_NUMBER 255

/* Who holds a partition's key, as sets of names. */
struct sharers {
	json_t *hosts; /* full members outside the tenants */
	json_t *tenants;
	json_t *full_tenants;
};

static json_t *new_tenant(const char *name, const struct partition *tenant)
{
	json_t *uses = json_array();

	for (size_t i = 0; tenant && i < tenant->use_count; i++)
		uses = json_append(uses, json_text(tenant->uses[i]->name));
	return json_pack("{so so sb si so}", "name", json_text(name), "pkey",
			 tenant ? json_pkey(tenant->pkey) : json_null(), "lease",
			 tenant && tenant->lease, "ports", 0, "uses", uses);
}

json_t *layout_tenants(struct survey *survey)
{
	const struct known_port *ports = BUF_ITEMS(&survey->ports, struct known_port);
	const struct policy *policy = survey_policy(survey);
	json_t *tenants = survey->tenants, *list = json_array(), *names, *name;
	size_t i;

	for (i = 0; policy && i < policy->partition_count; i++) {
		const struct partition *tenant = &policy->partitions[i];

		if (tenant->kind == PARTITION_TENANT)
			survey_set(survey, tenants, tenant->name, new_tenant(tenant->name, tenant));
	}
	names = sorted_names(tenants);
	survey->failed |= !names;
	json_array_foreach(names, i, name) {
		const char *text = json_string_value(name);

		if (!json_is_object(json_object_get(tenants, text)))
			survey_set(survey, tenants, text, new_tenant(text, NULL));
		list = json_append(list, member_copy(tenants, text));
	}
	json_decref(names);
	for (i = 0; i < BUF_COUNT(&survey->ports, struct known_port); i++) {
		const char *tenant = ports[i].port.tenant;
		json_t *count =
			json_object_get(json_object_get(tenants, tenant ? tenant : ""), "ports");

		json_integer_set(count, json_integer_value(count) + 1);
	}
	return list;
}

static void add_name(struct survey *survey, json_t **set, const char *name)
{
	if (!*set)
		*set = json_object();
	survey_set(survey, *set, name, json_true());
}

static void add_sharer(struct survey *survey, const struct policy *policy,
		       const struct view_port *port, struct sharers *sharers)
{
	const struct inventory_port *named = policy_find_port(policy, port->guid);
	char guid[GUID_TEXT_SIZE];
	const char *host = named && named->host ? named->host->name : guid_format(guid, port->guid);

	for (size_t i = 0; i < port->decided.count; i++) {
		uint16_t pkey = port->decided.keys[i];
		const struct partition *partition = policy_find_pkey(policy, pkey_base(pkey));
		struct sharers *those;

		if (!partition || partition->kind == PARTITION_TENANT)
			continue;
		those = &sharers[partition - policy->partitions];
		if (port->tenant)
			add_name(survey, &those->tenants, port->tenant);
		if (port->tenant && pkey_is_full(pkey))
			add_name(survey, &those->full_tenants, port->tenant);
		if (!port->tenant && pkey_is_full(pkey))
			add_name(survey, &those->hosts, host);
	}
}

json_t *layout_shared(struct survey *survey)
{
	const struct known_port *ports = BUF_ITEMS(&survey->ports, struct known_port);
	const struct policy *policy = survey_policy(survey);
	struct sharers *sharers;
	json_t *list;

	if (!policy)
		return json_array();
	sharers = calloc(policy->partition_count, sizeof(*sharers));
	if (!sharers)
		return NULL;
	list = json_array();
	for (size_t i = 0; i < BUF_COUNT(&survey->ports, struct known_port); i++)
		add_sharer(survey, policy, &ports[i].port, sharers);
	for (size_t i = 0; i < policy->partition_count; i++) {
		const struct partition *partition = &policy->partitions[i];
		const char *kind =
			partition->pkey == PKEY_DEFAULT ? "management" : partition_noun(partition);

		if (partition->kind != PARTITION_TENANT)
			list = json_append(
				list, json_pack("{ss ss so so so so}", "name", partition->name,
						"kind", kind, "pkey", json_pkey(partition->pkey),
						"hosts", sorted_names(sharers[i].hosts), "tenants",
						sorted_names(sharers[i].tenants), "full_tenants",
						sorted_names(sharers[i].full_tenants)));
		json_decref(sharers[i].hosts);
		json_decref(sharers[i].tenants);
		json_decref(sharers[i].full_tenants);
	}
	free(sharers);
	return list;
}

static const char *role_of(const struct view_port *port)
{
	if (port->tenant)
		return "tenant";
	if (port_is_quarantined(port->status) && port_party(port))
		return "quarantined";
	return port_party(port) ? "unassigned" : "shared";
}

static void add_cabled(struct survey *survey, json_t *switches, const struct view_port *port)
{
	const char *slash = port->at ? strrchr(port->at, '/') : NULL;
	json_t *ports, *entry;
	uint64_t number;
	size_t at, length;

	if (!slash || !parse_u64(slash + 1, &number) || !number || number > MAX_PORT_NUMBER)
		return;
	length = (size_t)(slash - port->at);
	if (!json_object_getn(switches, port->at, length))
		json_object_setn_new(switches, port->at, length, json_array());
	ports = json_object_getn(switches, port->at, length);
	at = json_array_size(ports);
	while (at && json_member_integer(json_array_get(ports, at - 1), "number", 0) > (int)number)
		at--;
	entry = json_pack("{si so ss so}", "number", (int)number, "port",
			  survey_port_name(survey, port->guid), "role", role_of(port), "tenant",
			  json_text(port->tenant));
	survey->failed |= json_array_insert_new(ports, at, entry) != 0;
}

json_t *layout_switches(struct survey *survey)
{
	const struct known_port *ports = BUF_ITEMS(&survey->ports, struct known_port);
	json_t *switches = json_object(), *list = json_array(), *names, *name;
	size_t i;

	for (i = 0; i < BUF_COUNT(&survey->ports, struct known_port); i++)
		add_cabled(survey, switches, &ports[i].port);
	names = sorted_names(switches);
	survey->failed |= !names;
	json_array_foreach(names, i, name)
		list = json_append(list, json_pack("{sOso}", "name", name, "ports",
						   member_copy(switches, json_string_value(name))));
	json_decref(names);
	json_decref(switches);
	return list;
}
