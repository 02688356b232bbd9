/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant apply. The plugin does the work: nothing is compiled here. */
#include "cli/common/change.h"
#include "cli/pull/compare.h"
#include "lib/base/text.h"

enum {
	OPTION_PORTS
};

/* A trial is of the files alone, so no other command speaks of its deadline. */
static void format_applied(struct buf *out, const json_t *result)
{
	change_format(out, result);
	if (json_member_text(result, "confirm_by", NULL)) {
		buf_puts(out, "It is rolled back at ");
		format_time(out, json_object_get(result, "confirm_by"));
		buf_puts(out, " unless you run 'ibtenant confirm'.\n");
	}
}

static void format_stale(struct buf *out, const json_t *result)
{
	format_file_diffs(out, json_object_get(result, "differences"));
}

static int print_stale(struct cli *cli, int exit_code)
{
	return cli_print_result(cli,
				json_pack("{ss so? so}", "error", cli->error, "differences",
					  stale_folder_diff(cli), "diagnostics",
					  diags_to_json(&cli->diags)),
				format_stale, exit_code);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	json_t *request =
		request_for_files(cli, "apply", arguments, arguments->values[OPTION_PORTS]);
	int exit_code = change_run(cli, request_with_policy_dir(cli, request), format_applied);

	return strcmp(cli->error, "stale_folder") == 0 ? print_stale(cli, exit_code) : exit_code;
}

static const struct cli_option options[] = {
	[OPTION_PORTS] = PORTS_OPTION,
	REASON_OPTION,
	{ "confirm", "DURATION", "roll back unless 'ibtenant confirm' follows within this time" },
	{ "plan", "ID", "refuse unless the change is still the one that 'ibtenant plan' showed" },
	TIMEOUT_OPTION,
	{ NULL, NULL, NULL },
};

const struct command apply_command = {
	.name = "apply",
	.summary = "put the policy folder in force, and confirm it on the devices",
	.description =
		"The plugin reads its policy folder and writes only the ports that change,\n"
		"revocations before grants. It needs no sweep. After a takeover or a restore, it\n"
		"vouches for the files and ends every hold. To delete several tenants with over\n"
		"half of the assigned ports, give --plan. It is needed too when a held port that\n"
		"was found running with only the default key, as an isolated one is, gets keys.\n"
		"With a shared store it works on any manager's host, with that host's folder. One\n"
		"that has not seen the files in force needs 'ibtenant pull' first, or --plan.\n"
		"\n"
		"Exit status: 0 when every changed card and switch port has read back right;\n"
		"1 when the policy is rejected or plan or folder is stale, with no change, or\n"
		"when some ports are not confirmed, which the plugin goes on retrying; 2 when no\n"
		"plugin answers, or --plan is no ID.\n"
		"\n"
		"Example:\n"
		"  ibtenant apply --reason 'move dgx09 to acme' --confirm 60s",
	.options = options,
	.run = run,
};
