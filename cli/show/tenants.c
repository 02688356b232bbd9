/* SPDX-License-Identifier: BSD-2-Clause */
/* show tenants and show tenant. */
#include "cli/show/partitions.h"
#include "policy/lease.h"
#include "policy/qos/env.h"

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
	json_t *object = show_partition_json(showing, tenant);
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

static json_t *build_tenants(const struct showing *showing)
{
	return json_pack("{so}", "tenants",
			 show_partitions_of_kind(showing, PARTITION_TENANT, tenant_to_json));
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
		{ "HOSTS", NULL, show_format_members },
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

static const struct partition *find_tenant(const struct showing *showing)
{
	const struct partition *found = show_find_partition(showing, "tenant");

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

static json_t *build_tenant(const struct showing *showing)
{
	const struct partition *tenant = find_tenant(showing);
	json_t *object;

	if (!tenant)
		return NULL;
	object = tenant_to_json(showing, tenant);
	object = json_with(object, "shares", share_names(showing->policy, tenant, true));
	object = json_with(object, "guest_of", share_names(showing->policy, tenant, false));
	return json_with(object, "ports", show_member_ports(showing, tenant));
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
	show_port_table(out, tenant, "No ports.");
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
