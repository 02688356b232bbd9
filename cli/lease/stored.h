/* SPDX-License-Identifier: BSD-2-Clause */
/* The leases of a state folder on which no plugin is running. */
#ifndef IBTENANT_CLI_LEASE_STORED_H
#define IBTENANT_CLI_LEASE_STORED_H

#include "cli/cli.h"

#define LEASE_STATE_BUSY (-2)

/*
 * Ends a lease in the store, the audit log and the safety net, under the lock that a plugin holds
 * while it runs. Returns the exit code and sets `*result`, which is NULL after an error and has no
 * "lease" if there is no such lease. Returns LEASE_STATE_BUSY, having changed nothing, if somebody
 * else is using the folder.
 */
int stored_lease_end(struct cli *cli, const char *name, const char *reason, json_t **result);

#endif
