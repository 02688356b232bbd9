/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant posture: how hardened the fabric is. */
#include <string.h>

#include "cli/cli.h"
#include "cli/table.h"
#include "lib/text.h"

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

static json_t *neutral_keys(const json_t *posture, size_t tenants)
{
	static const char *const checks_by_key[][2] = {
		{ "management_key", "m_key" },
		{ "aggregation_management_key", "vendor_keys" },
		{ "vendor_specific_key", "vendor_keys" },
		{ "congestion_control_key", "cc_key" },
		{ "node2node_key", "vendor_keys" },
		{ "manager2node_key", "vendor_keys" },
	};
	json_t *keys =
		json_pack("{s{sb ss so}}", "p_key", "configured", tenants > 0, "source", "ibtenant",
			  "detail", json_sprintf("%zu tenants have a key", tenants));

	for (size_t i = 0; i < ARRAY_SIZE(checks_by_key); i++)
		keys = json_with(keys, checks_by_key[i][0],
				 neutral_key(posture, checks_by_key[i][1]));
	return keys;
}

static json_t *neutral_shape(const json_t *posture)
{
	const json_t *tenants = json_object_get(posture, "tenants"), *tenant;
	bool confirmed = json_member_true(posture, "confirmed");
	json_int_t count = (json_int_t)json_array_size(tenants);
	json_t *partitions = json_array();
	size_t at;

	json_array_foreach(tenants, at, tenant)
		partitions = json_append(partitions,
					 json_pack("{sO sO sO ss}", "name",
						   json_object_get(tenant, "name"), "partition_key",
						   json_object_get(tenant, "pkey"), "tenant_id",
						   json_object_get(tenant, "name"), "status",
						   confirmed ? "Ready" : "Provisioning"));
	return json_pack("{sb ss sO sI so sI so sO}", "success", true, "platform", "ibtenant",
			 "site_id", json_object_get(posture, "sm_guid"), "partitions_checked",
			 count, "partitions", partitions, "partitions_with_pkey", count, "keys",
			 neutral_keys(posture, (size_t)count), "checks",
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
	return cli_print_json(cli, neutral, EXIT_FINE);
}

const struct command posture_command = {
	.name = "posture",
	.summary = "show how hardened the fabric is, with a fix for each weakness",
	.description = "Asks the running plugin about management keys, enforcement, the default "
		       "partition,\n"
		       "pins, policing, foreign subnet managers, the safety net and file "
		       "permissions. What\n"
		       "this subnet manager or these switches cannot offer is \"not available\". "
		       "No key is\n"
		       "ever printed.\n"
		       "\n"
		       "Exit status: 0 when no check fails, and always with --neutral; 1 when one "
		       "does; 2\n"
		       "when no plugin answers.",
	.options = options,
	.run = run,
};
