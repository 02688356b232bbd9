/* SPDX-License-Identifier: BSD-2-Clause */
/* The fabric that a command works on: from a topology file, or found with management packets. */
#ifndef IBTENANT_CLI_LIVE_DISCOVER_H
#define IBTENANT_CLI_LIVE_DISCOVER_H

#include "cli/live/live.h"

/* Reads `topology`, or discovers the live fabric if that is NULL. NULL after an error. */
struct fabric *cli_load_fabric(struct cli *cli, const char *topology);
/* The same, with a choice of local port and M_Key. */
struct fabric *cli_load_fabric_with(struct cli *cli, const char *topology,
				    const struct live_options *options);

/* The policy in force; else, or with `from_files`, the folder's; else the closed policy. */
struct policy *cli_load_running_policy(struct cli *cli, bool from_files);

/* Warns if there are switch ports beyond which nothing could be found. */
void cli_warn_of_blind_ports(struct cli *cli, const struct live *live);

/*
 * Says so if the OpenSM of `version`, or else the one installed here, cannot manage the fabric's
 * links. Returns false then, with a diagnostic of that `severity`.
 */
bool cli_check_link_speeds(struct cli *cli, const struct fabric *fabric, const char *version,
			   enum severity severity);

#endif
