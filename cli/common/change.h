/* SPDX-License-Identifier: BSD-2-Clause */
/* What the commands that change the fabric share: their requests, and the report of the outcome. */
#ifndef IBTENANT_CLI_COMMON_CHANGE_H
#define IBTENANT_CLI_COMMON_CHANGE_H

#include "cli/cli.h"
#include "cli/common/table.h"

#define REASON_OPTION                                            \
	{                                                        \
		"reason", "TEXT", "why; goes into the audit log" \
	}
#define PORTS_OPTION                                                    \
	{                                                               \
		"ports", NULL, "list each port, and not only the hosts" \
	}
#define TIMEOUT_OPTION                                                                \
	{                                                                             \
		"timeout", "DURATION",                                                \
			"how long to wait for a sweep or a QoS rewrite (default: 2m)" \
	}

/*
 * A request for `command` with a member for each option given, under the option's name: DURATION
 * options in microseconds, others as text. Flags are left out. NULL after an error.
 */
json_t *request_from_options(struct cli *cli, const char *command,
			     const struct arguments *arguments);
/* The same for a change of the files, which may have --plan. `ports` asks for each port. */
json_t *request_for_files(struct cli *cli, const char *command, const struct arguments *arguments,
			  bool ports);
/* Names the policy folder if the user did, so that the plugin can refuse another's. */
json_t *request_with_policy_dir(struct cli *cli, json_t *request);

/* Sends `request` (taken; NULL after an error) and prints the outcome. Returns the exit code. */
int change_run(struct cli *cli, json_t *request, value_formatter *format);
/* The usual `format`: any plan, the generation, and the unconfirmed ports. */
void change_format(struct buf *out, const json_t *result);
/* Prints `plan` (taken) after the diagnostics. The text has each port only with `ports`. */
int change_print_plan(struct cli *cli, json_t *plan, bool ports, value_formatter *format);

#endif
