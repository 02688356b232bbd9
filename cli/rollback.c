/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant rollback: has the plugin return to the policy before this one. */
#include "cli/common/change.h"

static int run(struct cli *cli, const struct arguments *arguments)
{
	return change_run(cli, request_from_options(cli, "rollback", arguments), change_format);
}

static const struct cli_option options[] = {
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
	.options = options,
	.run = run,
};
