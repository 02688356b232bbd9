/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant posture: how hardened the fabric is. */
#include <string.h>

#include "cli/cli.h"
#include "cli/common/table.h"
#include "lib/base/text.h"

enum {
	OPTION_NEUTRAL
};

static const struct cli_option options[] = {
	{ "neutral", NULL,
	  "print JSON in the provider-neutral shape that ai-cloud-validation reads" },
	{ NULL, NULL, NULL },
};

static void format_check(struct buf *out, const json_t *check)
{
	const char *result = json_member_text(check, "result", "");
	bool passed = strcmp(result, "pass") == 0, failed = strcmp(result, "fail") == 0;

	if (passed)
		cli_paint(out, COLOUR_GREEN, "pass           ");
	else if (failed)
		cli_paint(out, COLOUR_RED, "FAIL           ");
	else
		cli_paint(out, COLOUR_YELLOW, "not available  ");
	format_value(out, json_object_get(check, "title"));
	buf_puts(out, ": ");
	format_value(out, json_object_get(check, "detail"));
	if (!passed) {
		buf_puts(out, "\n               fix: ");
		format_value(out, json_object_get(check, "fix"));
	}
	buf_putc(out, '\n');
}

static void format_posture(struct buf *out, const json_t *posture)
{
	const json_t *check;
	size_t at;

	json_array_foreach(json_object_get(posture, "checks"), at, check)
		format_check(out, check);
	if (!json_member_text(posture, "doubt", NULL))
		return;
	cli_paint(out, COLOUR_RED, "NOT CONFIRMED  ");
	format_value(out, json_object_get(posture, "doubt"));
	buf_putc(out, '\n');
}

/* `configured` is null for what cannot be seen or set here, which its reader never takes as a pass.
 */
static json_t *neutral_key(const json_t *posture, const char *id)
{
	const json_t *check;
	size_t at;

	json_array_foreach(json_object_get(posture, "checks"), at, check) {
		const char *result = json_member_text(check, "result", "");

		if (strcmp(json_member_text(check, "id", ""), id) != 0)
			continue;
		return json_pack("{so ss sO}", "configured",
				 strcmp(result, "not available") ?
					 json_boolean(!strcmp(result, "pass")) :
					 json_null(),
				 "source", "opensm", "detail", json_object_get(check, "detail"));
	}
	return NULL;
}

static json_t *neutral_keys(const json_t *posture, bool confirmed)
{
	static const char *const checks_by_key[][2] = {
		{ "management_key", "m_key" },
		{ "aggregation_management_key", "vendor_keys" },
		{ "vendor_specific_key", "vendor_keys" },
		{ "congestion_control_key", "cc_key" },
		{ "node2node_key", "vendor_keys" },
		{ "manager2node_key", "vendor_keys" },
	};
	size_t tenants = json_array_size(json_object_get(posture, "tenants"));
	json_t *keys =
		json_pack("{s{so ss so}}", "p_key", "configured",
			  confirmed ? json_boolean(tenants > 0) : json_null(), "source", "ibtenant",
			  "detail", json_sprintf("%zu tenants have a key", tenants));

	for (size_t i = 0; i < ARRAY_SIZE(checks_by_key); i++)
		keys = json_with(keys, checks_by_key[i][0],
				 neutral_key(posture, checks_by_key[i][1]));
	return keys;
}

static json_t *neutral_partition(json_t *name, const char *pkey, const char *tenant, bool confirmed)
{
	return json_pack("{so ss ss ss}", "name", name, "partition_key", pkey, "tenant_id", tenant,
			 "status", confirmed ? "Ready" : "Provisioning");
}

/*
 * The reader fails a key that is listed for two tenants, and the default key for any. So each
 * tenant has an entry for its own key, and one for each other key that may join it to a tenant.
 */
static json_t *neutral_partitions(const json_t *posture, bool confirmed)
{
	json_t *partitions = json_array(), *own_keys = json_object(), *tenant, *holders,
	       *membership;
	const char *pkey, *name;
	size_t at;

	json_array_foreach(json_object_get(posture, "tenants"), at, tenant) {
		name = json_member_text(tenant, "name", "");
		pkey = json_member_text(tenant, "pkey", "");
		own_keys = json_with(own_keys, name, json_string(pkey));
		partitions = json_append(
			partitions, neutral_partition(json_string(name), pkey, name, confirmed));
	}
	json_object_foreach(json_object_get(posture, "holders"), pkey, holders)
		json_object_foreach(holders, name, membership)
			if (strcmp(json_member_text(own_keys, name, ""), pkey) != 0)
				partitions = json_append(
					partitions,
					neutral_partition(json_sprintf("%s-%s", name, pkey), pkey,
							  name, confirmed));
	json_decref(own_keys);
	return partitions;
}

static json_t *neutral_shape(const json_t *posture)
{
	bool confirmed = json_member_true(posture, "confirmed") &&
			 json_is_object(json_object_get(posture, "holders"));
	json_t *partitions = neutral_partitions(posture, confirmed);
	json_int_t count = (json_int_t)json_array_size(partitions);
	const char *error = json_member_text(posture, "doubt",
					     "the plugin does not say which keys the devices hold; "
					     "restart OpenSM if ibtenant was upgraded");

	return json_pack("{sb ss* ss sO sI so sI so sO}", "success", confirmed, "error",
			 confirmed ? NULL : error, "platform", "ibtenant", "site_id",
			 json_object_get(posture, "sm_guid"), "partitions_checked", count,
			 "partitions", partitions, "partitions_with_pkey",
			 (json_int_t)json_array_size(json_object_get(posture, "tenants")), "keys",
			 neutral_keys(posture, confirmed), "checks",
			 json_object_get(posture, "checks"));
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	json_t *posture = NULL, *neutral;
	int exit_code = cli_call_plugin(cli, json_pack("{ss}", "command", "posture"), &posture);

	if (!posture)
		return exit_code;
	if (!arguments->values[OPTION_NEUTRAL])
		return cli_print_result(cli, posture, format_posture, exit_code);
	neutral = neutral_shape(posture);
	json_decref(posture);
	/* Its reader judges the content, and takes any other exit status for a failed query. */
	return cli_print_json(cli, neutral,
			      json_member_true(neutral, "success") ? EXIT_FINE : EXIT_FINDING);
}

const struct command posture_command = {
	.name = "posture",
	.summary = "show how hardened the fabric is, with a fix for each weakness",
	.description =
		"Asks the running plugin about management keys and where they can be read, "
		"enforcement, the default partition, pins, policing, foreign subnet managers, the "
		"safety net and file permissions. What this subnet manager or these switches "
		"cannot "
		"offer is \"not available\". No key is ever printed.\n"
		"\n"
		"Exit status: 0 when no check fails; 1 when one does, or when this is not a master "
		"that has confirmed every port; 2 when no plugin answers. With --neutral the "
		"reader "
		"judges the checks, so only the lack of confirmation gives 1.",
	.options = options,
	.run = run,
};
