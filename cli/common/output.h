/* SPDX-License-Identifier: BSD-2-Clause */
/* The end of every command's output. */
#ifndef IBTENANT_CLI_COMMON_OUTPUT_H
#define IBTENANT_CLI_COMMON_OUTPUT_H

#include "cli/cli.h"

/* Flushes the result and prints the diagnostics. Returns the process's exit code. */
int output_finish(struct cli *cli, int exit_code);

#endif
