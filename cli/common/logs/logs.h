/* SPDX-License-Identifier: BSD-2-Clause */
/* The audit logs that a command reads: those of --state and of --also. */
#ifndef IBTENANT_CLI_COMMON_LOGS_LOGS_H
#define IBTENANT_CLI_COMMON_LOGS_LOGS_H

#include "cli/cli.h"

/*
 * Their state folders, given the value of --also, which may be NULL. False with an error. A bundle
 * gives "BUNDLE/MANAGER" for each log in it: no real folder, but one that the functions of
 * lib/log read until values_free().
 */
bool audit_list_logs(struct cli *cli, const char *also, struct values *logs);

#endif
