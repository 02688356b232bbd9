/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant apply, confirm and rollback. The plugin does the work: nothing is compiled here. */
#include <inttypes.h>

#include "cli/change.h"
#include "lib/base/text.h"

static int run_apply(struct cli *cli, const struct arguments *arguments)
{
	json_t *request = request_from_options(cli, "apply", arguments);
	const char *plan = json_member_text(request, "plan", NULL);

	/* A script's unset variable must not turn a reviewed change into an unreviewed one. */
	if (plan && !*plan) {
		json_decref(request);
		return cli_fail(cli, "--plan is empty: give the ID that 'ibtenant plan' printed");
	}
	return change_run(cli, request_with_policy_dir(cli, request), change_format);
}

static const struct cli_option apply_options[] = {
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
		"half of the assigned ports, give --plan.\n"
		"\n"
		"Exit status: 0 when every changed card and switch port has read back right;\n"
		"1 when the policy is rejected or the plan is stale, and nothing has changed, or\n"
		"when some ports are not confirmed, which the plugin goes on retrying; 2 when no\n"
		"plugin answers.\n"
		"\n"
		"Example:\n"
		"  ibtenant apply --reason 'move dgx09 to acme' --confirm 60s",
	.options = apply_options,
	.run = run_apply,
};

static void format_confirmed(struct buf *out, const json_t *result)
{
	buf_printf(out, "Generation %" PRId64 " is confirmed, and stays in force.\n",
		   json_member_integer(result, "generation", 0));
}

static int run_confirm(struct cli *cli, const struct arguments *arguments)
{
	json_t *result = NULL;
	int exit_code =
		cli_call_plugin(cli, request_from_options(cli, "confirm", arguments), &result);

	if (exit_code == EXIT_FINE)
		return cli_print_result(cli, result, format_confirmed, exit_code);
	json_decref(result);
	return exit_code;
}

const struct command confirm_command = {
	.name = "confirm",
	.summary = "keep the change that 'apply --confirm' made",
	.description =
		"Stops the timer that would roll the change back.\n"
		"\n"
		"Exit status: 0 when the change is kept; 1 when none is waiting, as after the\n"
		"timer has run out; 2 when no plugin answers.",
	.run = run_confirm,
};

static int run_rollback(struct cli *cli, const struct arguments *arguments)
{
	return change_run(cli, request_from_options(cli, "rollback", arguments), change_format);
}

static const struct cli_option rollback_options[] = {
	REASON_OPTION,
	TIMEOUT_OPTION,
	{ NULL, NULL, NULL },
};

const struct command rollback_command = {
	.name = "rollback",
	.summary = "return to the policy that was in force before this one",
	.description =
		"The policy folder is left as it is, and only 'ibtenant apply' takes it up again.\n"
		"After a missed 'confirm', this gives back the hosts that the timer left with no\n"
		"owner.\n"
		"\n"
		"Exit status: 0 when the devices have read back right; 1 when there is nothing to\n"
		"return to, or some ports are not confirmed; 2 when no plugin answers.",
	.options = rollback_options,
	.run = run_rollback,
};
