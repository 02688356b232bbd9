/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells why a log cannot be read. */
#ifndef IBTENANT_CLI_COMMON_LOGS_FAILURE_H
#define IBTENANT_CLI_COMMON_LOGS_FAILURE_H

#include "cli/cli.h"

/* Records why a log cannot be read (-errno; 0 if there is none), and returns EXIT_TROUBLE. */
int audit_fail_to_read(struct cli *cli, const char *state_dir, int err);

#endif
