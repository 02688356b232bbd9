/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant audit: the table of its commands, and the options that they share. */
#include "cli/audit/audit.h"

#include <errno.h>
#include <string.h>

bool audit_period(struct cli *cli, const char *from, const char *to, struct period *period)
{
	*period = (struct period){ INT64_MIN, INT64_MAX };
	if ((from && !cli_parse_time(cli, "from", from, &period->from)) ||
	    (to && !cli_parse_time(cli, "to", to, &period->to)))
		return false;
	if (to && strlen(to) == strlen("2026-01-31"))
		period->to += DAY - 1;
	if (period->from <= period->to)
		return true;
	cli_fail(cli, "--from %s is after --to %s: swap them", from, to);
	return false;
}

int audit_fail_to_read(struct cli *cli, const char *state_dir, int err)
{
	if (!err)
		return cli_fail(cli,
				"there is no audit log in %s: name the subnet manager's state "
				"folder, or a copy of it, with --state",
				state_dir);
	return cli_fail(cli, "cannot read the audit log in %s: %s%s", state_dir, strerror(-err),
			err == -EACCES ? "; run as the subnet manager's user, or on a copy" :
			err == -ENOENT ? "; a file went away meanwhile, so try again" :
					 "");
}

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

extern const struct command audit_command;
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
