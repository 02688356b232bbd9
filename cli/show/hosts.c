/* SPDX-License-Identifier: BSD-2-Clause */
/* show hosts and show host. */
#include <string.h>
#include <strings.h>

#include "cli/common/isolated.h"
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
		{ "HOST", "name", NULL },           { "TENANTS", "tenants", NULL },
		{ "PROVIDES", "provides", NULL },   { "MANAGEMENT", "management", NULL },
		{ "PORTS", "port_count", NULL },    { "PRESENT", "present", NULL },
		{ "CONFIRMED", "confirmed", NULL }, { "QUARANTINED", "quarantined", NULL },
		{ "HELD", "held", NULL },           { NULL, NULL, NULL },
	};

	show_table(out, columns, json_object_get(result, "hosts"), "No hosts.");
}

/* A keyword or a limited membership, as of a service, lays no claim to a host. */
static bool port_is_free(const struct showing *showing, const struct inventory_port *known)
{
	const struct view_port *port = view_find(showing->view, known->guid);

	if (!port || known->tenant || known->management || port_is_quarantined(port->status) ||
	    hold_is_binding(port->hold))
		return false;
	for (size_t i = 0; i < port->decided.count; i++) {
		uint16_t pkey = pkey_base(port->decided.keys[i]);
		const struct partition *partition = policy_find_pkey(showing->policy, pkey);
		const struct member *member =
			partition ? partition_find_member(partition, known->guid) : NULL;

		if (member && member->membership >= MEMBER_FULL && pkey != PKEY_DEFAULT)
			return false;
	}
	return true;
}

static json_t *build_free_hosts(const struct showing *showing)
{
	json_t *hosts = json_array(), *names = json_array();
	struct buf list = { 0 };

	for (size_t i = 0; i < showing->policy->host_count; i++) {
		const struct host *host = &showing->policy->hosts[i];
		bool is_free = host->port_count;

		for (size_t k = 0; is_free && k < host->port_count; k++)
			is_free = port_is_free(showing, host->ports[k]);
		if (!is_free)
			continue;
		hosts = json_append(hosts, host_to_json(showing, host));
		names = json_append(names, json_text(host->name));
	}
	if (json_array_size(names))
		format_hosts(&list, names);
	list.failed |= !names;
	json_decref(names);
	return json_pack("{so so}", "hosts", hosts, "hostlist", json_take_text(&list));
}

static void format_free_hosts(struct buf *out, const json_t *result)
{
	static const struct column columns[] = {
		{ "HOST", "name", NULL },
		{ "PORTS", "port_count", NULL },
		{ "PRESENT", "present", NULL },
		{ NULL, NULL, NULL },
	};
	const json_t *hosts = json_object_get(result, "hosts");
	size_t count = json_array_size(hosts);

	show_table(out, columns, hosts, "No host is free.");
	if (count)
		buf_printf(out, "\n%zu free host%s:\n%s\n", count, plural((int64_t)count),
			   json_member_text(result, "hostlist", ""));
}

enum {
	OPTION_FREE = VIEWPOINT_OPTION_COUNT
};

static int run_hosts(struct cli *cli, const struct arguments *arguments)
{
	static const struct show_form all = { .build = build_hosts, .format = format_hosts_result };
	static const struct show_form only_free = { build_free_hosts, format_free_hosts,
						    .ends_with_answer = true };

	return show_run_form(cli, arguments, arguments->values[OPTION_FREE] ? &only_free : &all);
}

static const struct cli_option hosts_options[] = {
	VIEWPOINT_OPTIONS,
	{ "free", NULL, "list only the hosts that nobody has, and end with their host list" },
	{ NULL, NULL, NULL },
};

const struct command show_hosts = {
	.name = "hosts",
	.summary = "list the inventory's hosts, and whose they are",
	.description = SHOW_HELP,
	.options = hosts_options,
	.run = run_hosts,
};

static const struct host *host_with_lid(const struct showing *showing)
{
	const struct view_port *port = lookup_lid(showing->cli, showing->view, showing->name);
	const struct inventory_port *known =
		port ? policy_find_port(showing->policy, port->guid) : NULL;

	if (port && !(known && known->host))
		cli_fail(showing->cli,
			 "that LID is no host's of the inventory: 'ibtenant show port %s' says "
			 "whose it is",
			 showing->name);
	return known ? known->host : NULL;
}

static const struct host *find_host(const struct showing *showing)
{
	const struct host *host = policy_find_host(showing->policy, showing->name);
	struct suggestion suggestion = { .wanted = showing->name };

	if (host)
		return host;
	if (word_kind(showing->view, showing->name) == WORD_LID)
		return host_with_lid(showing);
	if (strchr(showing->name, ':') || !strncasecmp(showing->name, "0x", 2)) {
		cli_fail(showing->cli,
			 "'%s' is not a host's name: for a port, use 'ibtenant show port'",
			 showing->name);
		return NULL;
	}
	for (size_t i = 0; i < showing->policy->host_count; i++)
		suggestion_offer(&suggestion, showing->policy->hosts[i].name);
	show_unknown(showing, "host", &suggestion);
	return NULL;
}

static json_t *build_host(const struct showing *showing)
{
	const struct host *host = find_host(showing);
	struct guids guids = { 0 };
	json_t *object;

	if (!host)
		return NULL;
	for (size_t i = 0; i < host->port_count; i++)
		array_add(&guids, host->ports[i]->guid);
	array_sort(&guids, compare_guids);
	object = json_with(host_to_json(showing, host), "isolated",
			   explain_isolated(showing->policy, &guids));
	return json_with(object, "ports", show_ports(showing, &guids));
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
	format_isolated_groups(out, json_object_get(host, "isolated"));
	buf_putc(out, '\n');
	show_port_table(out, host, "No ports.");
}

const struct command show_host = {
	.name = "host",
	.usage = "NAME",
	.summary = "show one host and its ports, by name or LID",
	.description = SHOW_HELP,
	.options = show_options,
	.min_words = 1,
	.max_words = 1,
	.run = show_run,
	.form = &(const struct show_form){ .build = build_host, .format = format_host },
};
