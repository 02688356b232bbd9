/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit: the table of its commands. */
#include "cli/cli.h"

#include <errno.h>
#include <string.h>

extern const struct command audit_show_command, audit_reach_command, audit_holders_command,
	audit_diff_command, audit_policy_command, audit_report_command, audit_export_command,
	audit_verify_command, audit_bundle_command, audit_rotate_key_command;

static const struct command *const subcommands[] = {
	&audit_show_command,
	&audit_reach_command,
	&audit_holders_command,
	&audit_diff_command,
	&audit_policy_command,
	&audit_report_command,
	&audit_export_command,
	&audit_verify_command,
	&audit_bundle_command,
	&audit_rotate_key_command,
	NULL,
};

const struct command audit_command = {
	.name = "audit",
	.summary = "read, verify and report on the audit log",
	.description =
		"The audit log records every policy, every port's keys and who changed them. "
		"A copy of the state folder is all that it takes to read it: no fabric, no "
		"policy folder and no private key. For questions about the past, see also "
		"`ibtenant why --at`, `ibtenant why --from` and `ibtenant show --at`.",
	.subcommands = subcommands,
};
