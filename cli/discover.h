/* SPDX-License-Identifier: BSD-2-Clause */
/* The live fabric, found with management packets. */
#ifndef IBTENANT_CLI_DISCOVER_H
#define IBTENANT_CLI_DISCOVER_H

#include "cli/cli.h"

/* Reads `topology`, or discovers the live fabric if that is NULL. NULL with errors in cli->diags.
 */
struct fabric *cli_load_fabric(struct cli *cli, const char *topology);

#endif
