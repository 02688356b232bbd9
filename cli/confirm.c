/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant confirm: keeps a change that is on trial. */
#include <inttypes.h>

#include "cli/cli.h"
#include "cli/common/change.h"
#include "lib/base/text.h"

static void format_confirmed(struct buf *out, const json_t *result)
{
	buf_printf(out, "Generation %" PRId64 " is confirmed, and stays in force.\n",
		   json_member_integer(result, "generation", 0));
}

static int run(struct cli *cli, const struct arguments *arguments)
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
	.run = run,
};
