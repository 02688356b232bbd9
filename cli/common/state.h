/* SPDX-License-Identifier: BSD-2-Clause */
/* The policy in force, also for those who cannot open the state folder. */
#ifndef IBTENANT_CLI_COMMON_STATE_H
#define IBTENANT_CLI_COMMON_STATE_H

#include "cli/cli.h"
#include "policy/store.h"

/*
 * store_load(). Where the store is closed to the caller, a plugin that lets them read is asked
 * instead, and only `generation` and `in_force` are set.
 */
int cli_load_state(const struct cli *cli, struct stored_state *state, struct diags *diags);

#endif
