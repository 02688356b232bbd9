/* SPDX-License-Identifier: BSD-2-Clause */
/* The audit logs that a command reads: those of --state and of --also. */
#ifndef IBTENANT_CLI_AUDIT_LOGS_H
#define IBTENANT_CLI_AUDIT_LOGS_H

#include "cli/cli.h"

/*
 * Their state folders, given the value of --also, which may be NULL. False with an error. A bundle
 * gives "BUNDLE/MANAGER" for each log in it: no real folder, but one that the functions of
 * lib/log_*.h read until values_free().
 */
bool audit_list_logs(struct cli *cli, const char *also, struct values *logs);

/*
 * Checks each whole log, and returns the report's "chain"; NULL with an error. `keys` and
 * `checkpoints` are the values of those options, and may be NULL. It touches only
 * `cli->diags`, so another thread may run it with a `cli` of its own.
 */
json_t *audit_verify_logs(struct cli *cli, const struct values *logs, const char *keys,
			  const char *checkpoints);

#endif
