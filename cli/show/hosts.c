/* SPDX-License-Identifier: BSD-2-Clause */
/* show hosts and show host. */
#include <string.h>
#include <strings.h>

#include "cli/show/show.h"
#include "policy/explain.h"

static json_t *append_once(json_t *names, const char *name)
{
	json_t *text = json_text(name);

	for (size_t i = 0; i < json_array_size(names); i++) {
		if (json_equal(json_array_get(names, i), text)) {
			json_decref(text);
			return names;
		}
	}
	return json_append(names, text);
}

static json_t *tenants_of(const struct host *host)
{
	json_t *names = json_array();

	for (size_t i = 0; i < host->port_count; i++)
		if (host->ports[i]->tenant)
			names = append_once(names, host->ports[i]->tenant->name);
	return names;
}

/* A service's providers are its only full members. */
static json_t *services_of(const struct showing *showing, const struct host *host)
{
	json_t *names = json_array();

	for (size_t i = 0; i < host->port_count; i++) {
		const struct view_port *port = view_find(showing->view, host->ports[i]->guid);

		for (size_t k = 0; port && k < port->decided.count; k++) {
			uint16_t pkey = port->decided.keys[k];
			const struct partition *partition =
				policy_find_pkey(showing->policy, pkey_base(pkey));

			if (pkey_is_full(pkey) && partition && partition->kind == PARTITION_SERVICE)
				names = append_once(names, partition->name);
		}
	}
	return names;
}

static bool is_management(const struct host *host)
{
	for (size_t i = 0; i < host->port_count; i++)
		if (host->ports[i]->management)
			return true;
	return false;
}

static json_t *host_to_json(const struct showing *showing, const struct host *host)
{
	json_t *object = json_object();
	struct port_counts counts = { 0 };

	for (size_t i = 0; i < host->port_count; i++)
		port_counts_add(&counts, showing->view, host->ports[i]->guid);
	object = json_with(object, "name", json_text(host->name));
	object = json_with(object, "tenants", tenants_of(host));
	object = json_with(object, "provides", services_of(showing, host));
	object = json_with(object, "management", json_boolean(is_management(host)));
	object = json_with(object, "defined_at", explain_place(host->place));
	return port_counts_put(object, showing, &counts);
}

static json_t *build_hosts(const struct showing *showing)
{
	json_t *hosts = json_array();

	for (size_t i = 0; hosts && i < showing->policy->host_count; i++)
		hosts = json_append(hosts, host_to_json(showing, &showing->policy->hosts[i]));
	return json_pack("{so}", "hosts", hosts);
}

static void format_hosts_result(struct buf *out, const json_t *result)
{
	static const struct column columns[] = {
		{ "HOST", "name", NULL },
		{ "TENANTS", "tenants", NULL },
		{ "PROVIDES", "provides", NULL },
		{ "MANAGEMENT", "management", NULL },
		{ "PORTS", "port_count", NULL },
		{ "PRESENT", "present", NULL },
		{ "CONFIRMED", "confirmed", NULL },
		{ "QUARANTINED", "quarantined", NULL },
		{ NULL, NULL, NULL },
	};

	show_table(out, columns, json_object_get(result, "hosts"), "No hosts.");
}

static int run_hosts(struct cli *cli, const struct arguments *arguments)
{
	return show_run(cli, arguments, build_hosts, format_hosts_result);
}

const struct command show_hosts = {
	.name = "hosts",
	.summary = "list the inventory's hosts, and whose they are",
	.description = SHOW_HELP,
	.options = show_options,
	.run = run_hosts,
};

static json_t *build_host(const struct showing *showing)
{
	const struct host *host = policy_find_host(showing->policy, showing->name);
	struct suggestion suggestion = { .wanted = showing->name };
	struct guids guids = { 0 };

	if (!host && (strchr(showing->name, ':') || !strncasecmp(showing->name, "0x", 2))) {
		cli_fail(showing->cli,
			 "'%s' is not a host's name: for a port, use 'ibtenant show port'",
			 showing->name);
		return NULL;
	}
	if (!host) {
		for (size_t i = 0; i < showing->policy->host_count; i++)
			suggestion_offer(&suggestion, showing->policy->hosts[i].name);
		return show_unknown(showing, "host", &suggestion);
	}
	for (size_t i = 0; i < host->port_count; i++)
		array_add(&guids, host->ports[i]->guid);
	return json_with(host_to_json(showing, host), "ports", show_ports(showing, &guids));
}

static void format_host(struct buf *out, const json_t *host)
{
	static const struct column fields[] = {
		{ "Host", "name", NULL },
		{ "Defined at", "defined_at", NULL },
		{ "Tenants", "tenants", NULL },
		{ "Provides", "provides", NULL },
		{ "Management", "management", NULL },
		{ NULL, NULL, NULL },
	};

	fields_format(out, fields, host);
	buf_putc(out, '\n');
	show_table(out, show_port_columns, json_object_get(host, "ports"), "No ports.");
}

static int run_host(struct cli *cli, const struct arguments *arguments)
{
	return show_run(cli, arguments, build_host, format_host);
}

const struct command show_host = {
	.name = "host",
	.usage = "NAME",
	.summary = "show one host and its ports",
	.description = SHOW_HELP,
	.options = show_options,
	.min_words = 1,
	.max_words = 1,
	.run = run_host,
};
