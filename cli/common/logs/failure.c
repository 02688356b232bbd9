/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells why a log cannot be read. */
#include "cli/common/logs/failure.h"

#include <errno.h>
#include <string.h>

#include "audit/history/history.h"

int audit_fail_to_read(struct cli *cli, const char *state_dir, int err)
{
	if (!err) {
		history_report_no_log(state_dir, &cli->diags);
		return EXIT_TROUBLE;
	}
	return cli_fail(cli, "cannot read the audit log in %s: %s%s", state_dir, strerror(-err),
			err == -EACCES ? "; run as the subnet manager's user, or on a copy" :
			err == -ENOENT ? "; a file went away meanwhile, so try again" :
					 "");
}
