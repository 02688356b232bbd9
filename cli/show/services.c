/* SPDX-License-Identifier: BSD-2-Clause */
/* show services. */
#include "cli/show/partitions.h"

/* The free hosts that keep the service between jobs. */
static json_t *idle_hosts_to_json(const struct policy *policy, const struct partition *service)
{
	const struct partition *defaults = &policy->lease_pool.defaults;
	json_t *hosts = json_array();
	bool kept = false;

	for (size_t i = 0; i < defaults->use_count; i++)
		kept |= defaults->uses[i] == service;
	for (size_t i = 0; kept && i < policy->host_count; i++) {
		bool idle = false;

		for (size_t k = 0; k < policy->hosts[i].port_count; k++)
			idle |= policy->hosts[i].ports[k]->idle &&
				!policy->hosts[i].ports[k]->isolated;
		if (idle)
			hosts = json_append(hosts, json_text(policy->hosts[i].name));
	}
	return hosts;
}

static json_t *service_to_json(const struct showing *showing, const struct partition *service)
{
	const struct policy *policy = showing->policy;
	json_t *users = json_array();

	for (size_t i = 0; i < policy->partition_count; i++)
		for (size_t k = 0; k < policy->partitions[i].use_count; k++)
			if (policy->partitions[i].uses[k] == service)
				users = json_append(users, json_text(policy->partitions[i].name));
	return json_with(json_with(show_partition_json(showing, service), "used_by", users),
			 "idle_hosts", idle_hosts_to_json(policy, service));
}

static json_t *build_services(const struct showing *showing)
{
	return json_pack("{so}", "services",
			 show_partitions_of_kind(showing, PARTITION_SERVICE, service_to_json));
}

static void format_services(struct buf *out, const json_t *result)
{
	static const struct column columns[] = {
		{ "SERVICE", "name", NULL },
		{ "PKEY", "pkey", NULL },
		{ "PORTS", "port_count", NULL },
		{ "PRESENT", "present", NULL },
		{ "CONFIRMED", "confirmed", NULL },
		{ "HOSTS", "hosts", format_hosts },
		{ "USED BY", "used_by", format_hosts },
		{ "IDLE HOSTS", "idle_hosts", format_hosts },
		{ NULL, NULL, NULL },
	};

	show_table(out, columns, json_object_get(result, "services"), "No services.");
}

const struct command show_services = {
	.name = "services",
	.summary = "list the shared services, and the tenants that use them",
	.description = SHOW_HELP,
	.options = show_options,
	.run = show_run,
	.form = &(const struct show_form){ .build = build_services, .format = format_services },
};
