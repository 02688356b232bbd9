/* SPDX-License-Identifier: BSD-2-Clause */
/* Which nodes Slurm's jobs have now. */
#ifndef IBTENANT_CLI_LEASE_SQUEUE_H
#define IBTENANT_CLI_LEASE_SQUEUE_H

#include "cli/cli.h"

/*
 * Runs squeue. Gives an object with a host list for each job ID that has nodes. A heterogeneous
 * job's has the nodes of all its components. NULL, with an error, unless the answer was whole.
 */
json_t *squeue_nodes_by_job(struct cli *cli);

#endif
