/* SPDX-License-Identifier: BSD-2-Clause */
/* show tenants, show tenant, show services and show partitions. */
#include <stdlib.h>

#include "cli/show/show.h"
#include "policy/explain.h"
#include "policy/lease.h"
#include "policy/qos/env.h"

static bool is_full(const struct member *member)
{
	return member->membership >= MEMBER_FULL;
}

/* Hosts lie in one array, by name, so their addresses are in order too. */
static int compare_members(const void *left, const void *right)
{
	const struct inventory_port *a = (*(const struct member *const *)left)->port;
	const struct inventory_port *b = (*(const struct member *const *)right)->port;

	if (!a->host || !b->host)
		return a->host == b->host ? COMPARE(a->guid, b->guid) : COMPARE(!a->host, !b->host);
	return a->host == b->host ? name_compare(a->name, b->name) : COMPARE(a->host, b->host);
}

/* The full or the limited members as a policy would name them: a whole host by its name alone. */
static json_t *member_names(const struct policy *policy, const struct partition *partition,
			    bool full)
{
	const struct member **members = calloc(partition->member_count + 1, sizeof(*members));
	json_t *names = json_array();
	size_t count = 0;

	if (!members)
		return json_append(names, NULL);
	for (size_t i = 0; i < partition->member_count; i++)
		if (is_full(&partition->members[i]) == full)
			members[count++] = &partition->members[i];
	qsort(members, count, sizeof(*members), compare_members);
	for (size_t i = 0; i < count; i++) {
		const struct host *host = members[i]->port->host;
		size_t last = host ? i + host->port_count - 1 : count;

		if (last < count && members[last]->port->host == host) {
			names = json_append(names, json_text(host->name));
			i = last;
		} else {
			names = json_append(names,
					    explain_port_name(policy, members[i]->port->guid));
		}
	}
	free(members);
	return names;
}

static json_t *add_keywords(json_t *names, const struct partition *partition, bool full)
{
	for (enum keyword keyword = 0; keyword < KEYWORD_COUNT; keyword++) {
		enum membership membership = partition->keywords[keyword].membership;

		if (membership != MEMBER_NONE && (membership >= MEMBER_FULL) == full)
			names = json_append(names, json_text(keyword_name(keyword)));
	}
	return names;
}

static json_t *partition_to_json(const struct showing *showing, const struct partition *partition)
{
	const struct policy *policy = showing->policy;
	json_t *object = json_object();
	struct port_counts counts = { 0 };

	for (size_t i = 0; i < partition->member_count; i++)
		port_counts_add(&counts, showing->view, partition->members[i].port->guid);
	object = json_with(object, "name", json_text(partition->name));
	object = json_with(object, "pkey", json_pkey(partition->pkey));
	object = json_with(object, "kind", json_text(partition_noun(partition)));
	object = json_with(object, "hosts",
			   add_keywords(member_names(policy, partition, true), partition, true));
	object = json_with(object, "limited",
			   add_keywords(member_names(policy, partition, false), partition, false));
	object = json_with(object, "qos", json_text(partition->qos ? partition->qos->name : NULL));
	object = json_with(object, "sl", json_integer(partition->sl));
	object = json_with(object, "ipoib", json_boolean(partition->ipoib));
	object = json_with(object, "defined_at", explain_place(partition->place));
	return port_counts_put(object, showing, &counts);
}

/* The shares that the tenant offers, or else those of which it is a guest. */
static json_t *share_names(const struct policy *policy, const struct partition *tenant, bool own)
{
	json_t *names = json_array();

	for (size_t i = 0; i < policy->partition_count; i++) {
		const struct partition *share = &policy->partitions[i];

		if (share->owner && (share->owner == tenant) == own &&
		    partition_bridges(share, tenant))
			names = json_append(names, json_text(share->name));
	}
	return names;
}

static json_t *tenant_to_json(const struct showing *showing, const struct partition *tenant)
{
	json_t *object = partition_to_json(showing, tenant);
	json_t *spines = json_array();
	json_t *uses = json_array();

	for (size_t i = 0; i < tenant->use_count; i++)
		uses = json_append(uses, json_text(tenant->uses[i]->name));
	for (size_t i = 0; i < tenant->spine_count; i++)
		spines = json_append(spines, json_text(tenant->spines[i]->name));
	object = json_with(object, "uses", uses);
	object = json_with(object, "spines", spines);
	return json_with(object, "lease", tenant->lease ? lease_to_json(tenant) : json_null());
}

static int compare_names(const void *a, const void *b)
{
	return name_compare((*(const struct partition *const *)a)->name,
			    (*(const struct partition *const *)b)->name);
}

/* The partitions of one kind, by name. */
static json_t *list_kind(const struct showing *showing, enum partition_kind kind,
			 json_t *(*describe)(const struct showing *, const struct partition *))
{
	const struct policy *policy = showing->policy;
	const struct partition **found = calloc(policy->partition_count, sizeof(*found));
	size_t count = 0;
	json_t *list;

	if (!found)
		return NULL;
	for (size_t i = 0; i < policy->partition_count; i++)
		if (policy->partitions[i].kind == kind)
			found[count++] = &policy->partitions[i];
	qsort(found, count, sizeof(*found), compare_names);
	list = json_array();
	for (size_t i = 0; list && i < count; i++)
		list = json_append(list, describe(showing, found[i]));
	free(found);
	return list;
}

static json_t *build_tenants(const struct showing *showing)
{
	return json_pack("{so}", "tenants", list_kind(showing, PARTITION_TENANT, tenant_to_json));
}

static void format_members(struct buf *out, const json_t *partition)
{
	const json_t *limited = json_object_get(partition, "limited");

	format_hosts(out, json_object_get(partition, "hosts"));
	if (json_array_size(limited)) {
		buf_puts(out, "; limited: ");
		format_hosts(out, limited);
	}
}

static void format_tenants(struct buf *out, const json_t *result)
{
	static const struct column columns[] = {
		{ "TENANT", "name", NULL },
		{ "PKEY", "pkey", NULL },
		{ "PORTS", "port_count", NULL },
		{ "PRESENT", "present", NULL },
		{ "CONFIRMED", "confirmed", NULL },
		{ "QOS", "qos", NULL },
		{ "USES", "uses", NULL },
		{ "HOSTS", NULL, format_members },
		{ NULL, NULL, NULL },
	};

	show_table(out, columns, json_object_get(result, "tenants"), "No tenants.");
}

const struct command show_tenants = {
	.name = "tenants",
	.summary = "list the tenants, leases among them",
	.description = SHOW_HELP,
	.options = show_options,
	.run = show_run,
	.form = &(const struct show_form){ .build = build_tenants, .format = format_tenants },
};

/* By name or key. `noun` is what the command is about. */
static const struct partition *find_partition(const struct showing *showing, const char *noun)
{
	const struct policy *policy = showing->policy;
	const struct partition *partition = policy_find_partition(policy, showing->name);
	enum word_kind kind = word_kind(showing->view, showing->name);
	struct suggestion suggestion = { .wanted = showing->name };

	if (partition)
		return partition;
	if (kind == WORD_PKEY)
		return lookup_pkey(showing->cli, policy, showing->name);
	if (kind == WORD_LID) {
		cli_fail(showing->cli,
			 "there is no %s '%s': write a key as 0x0010 or pkey:16, and for a LID use "
			 "'ibtenant show port'",
			 noun, showing->name);
		return NULL;
	}
	for (size_t i = 0; i < policy->partition_count; i++)
		if (policy->partitions[i].kind == PARTITION_TENANT || strcmp(noun, "tenant") != 0)
			suggestion_offer(&suggestion, policy->partitions[i].name);
	show_unknown(showing, noun, &suggestion);
	return NULL;
}

static const struct partition *find_tenant(const struct showing *showing)
{
	const struct partition *found = find_partition(showing, "tenant");

	if (!found || found->kind == PARTITION_TENANT)
		return found;
	cli_fail(showing->cli,
		 "there is no tenant '%s': that is the %s '%s', which 'ibtenant show partition' "
		 "shows",
		 showing->name,
		 found->kind == PARTITION_DEFAULT ? "partition" : partition_noun(found),
		 found->name);
	return NULL;
}

static json_t *member_ports(const struct showing *showing, const struct partition *partition)
{
	struct guids guids = { 0 };

	for (size_t i = 0; i < partition->member_count; i++)
		array_add(&guids, partition->members[i].port->guid);
	return show_ports(showing, &guids);
}

static json_t *build_tenant(const struct showing *showing)
{
	const struct partition *tenant = find_tenant(showing);
	json_t *object;

	if (!tenant)
		return NULL;
	object = tenant_to_json(showing, tenant);
	object = json_with(object, "shares", share_names(showing->policy, tenant, true));
	object = json_with(object, "guest_of", share_names(showing->policy, tenant, false));
	return json_with(object, "ports", member_ports(showing, tenant));
}

static void format_lease(struct buf *out, const json_t *lease)
{
	buf_puts(out, "job ");
	format_value(out, json_object_get(lease, "job"));
	buf_puts(out, ", user ");
	format_value(out, json_object_get(lease, "user"));
	buf_puts(out, ", expires ");
	format_time(out, json_object_get(lease, "expires"));
}

static void format_tenant(struct buf *out, const json_t *tenant)
{
	static const struct column fields[] = {
		{ "Tenant", "name", NULL },
		{ "Key", "pkey", NULL },
		{ "Defined at", "defined_at", NULL },
		{ "Lease", "lease", format_lease },
		{ "Hosts", "hosts", format_hosts },
		{ "Limited", "limited", format_hosts },
		{ "Uses", "uses", NULL },
		{ "Shares", "shares", NULL },
		{ "Guest of", "guest_of", NULL },
		{ "QoS class", "qos", NULL },
		{ "Service level", "sl", NULL },
		{ "Spines", "spines", format_hosts },
		{ "IPoIB", "ipoib", NULL },
		{ NULL, NULL, NULL },
	};

	fields_format(out, fields, tenant);
	buf_putc(out, '\n');
	show_table(out, show_port_columns, json_object_get(tenant, "ports"), "No ports.");
}

static json_t *build_env(const struct showing *showing)
{
	const struct partition *tenant = find_tenant(showing);

	return tenant ? qos_env_json(showing->policy, tenant) : NULL;
}

static void format_env(struct buf *out, const json_t *settings)
{
	qos_env_format(settings, out);
}

enum {
	OPTION_ENV = VIEWPOINT_OPTION_COUNT
};

static int run_tenant(struct cli *cli, const struct arguments *arguments)
{
	static const struct show_form env = { build_env, format_env, .for_shell = true };
	static const struct show_form usual = { .build = build_tenant, .format = format_tenant };

	return show_run_form(cli, arguments, arguments->values[OPTION_ENV] ? &env : &usual);
}

static const struct cli_option tenant_options[] = {
	VIEWPOINT_OPTIONS,
	{ "env", NULL, "print the settings that its jobs need, for a shell to evaluate" },
	{ NULL, NULL, NULL },
};

const struct command show_tenant = {
	.name = "tenant",
	.usage = "NAME",
	.summary = "show one tenant and its ports, by name or key",
	.description = SHOW_HELP,
	.options = tenant_options,
	.min_words = 1,
	.max_words = 1,
	.run = run_tenant,
};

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
	return json_with(json_with(partition_to_json(showing, service), "used_by", users),
			 "idle_hosts", idle_hosts_to_json(policy, service));
}

static json_t *build_services(const struct showing *showing)
{
	return json_pack("{so}", "services",
			 list_kind(showing, PARTITION_SERVICE, service_to_json));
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

static json_t *build_partitions(const struct showing *showing)
{
	json_t *list = json_array();

	for (size_t i = 0; list && i < showing->policy->partition_count; i++)
		list = json_append(list,
				   partition_to_json(showing, &showing->policy->partitions[i]));
	return json_pack("{so}", "partitions", list);
}

static void format_partitions(struct buf *out, const json_t *result)
{
	static const struct column columns[] = {
		{ "PKEY", "pkey", NULL },
		{ "NAME", "name", NULL },
		{ "KIND", "kind", NULL },
		{ "SL", "sl", NULL },
		{ "IPOIB", "ipoib", NULL },
		{ "DEFINED AT", "defined_at", NULL },
		{ "MEMBERS", NULL, format_members },
		{ NULL, NULL, NULL },
	};

	table_format(out, "", columns, json_object_get(result, "partitions"));
}

const struct command show_partitions = {
	.name = "partitions",
	.summary = "list every key in use, whatever it is for",
	.description = SHOW_HELP,
	.options = show_options,
	.run = show_run,
	.form = &(const struct show_form){ .build = build_partitions, .format = format_partitions },
};

static json_t *build_partition(const struct showing *showing)
{
	const struct partition *partition = find_partition(showing, "partition");

	if (!partition)
		return NULL;
	return json_with(partition_to_json(showing, partition), "ports",
			 member_ports(showing, partition));
}

static void format_partition(struct buf *out, const json_t *partition)
{
	static const struct column fields[] = {
		{ "Name", "name", NULL },
		{ "Kind", "kind", NULL },
		{ "Key", "pkey", NULL },
		{ "Defined at", "defined_at", NULL },
		{ "Members", NULL, format_members },
		{ "QoS class", "qos", NULL },
		{ "Service level", "sl", NULL },
		{ "IPoIB", "ipoib", NULL },
		{ NULL, NULL, NULL },
	};

	fields_format(out, fields, partition);
	buf_putc(out, '\n');
	show_table(out, show_port_columns, json_object_get(partition, "ports"),
		   "It names no ports.");
}

const struct command show_partition = {
	.name = "partition",
	.usage = "NAME",
	.summary = "show what a key is for, by name or key",
	.description = SHOW_HELP,
	.options = show_options,
	.min_words = 1,
	.max_words = 1,
	.run = show_run,
	.form = &(const struct show_form){ .build = build_partition, .format = format_partition },
};
