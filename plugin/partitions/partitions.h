/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps OpenSM's own partitions and multicast groups in step between sweeps, and does in sweeps
 * what OpenSM leaves undone: it removes stale members and changes the groups that exist.
 */
#ifndef IBTENANT_PLUGIN_PARTITIONS_PARTITIONS_H
#define IBTENANT_PLUGIN_PARTITIONS_PARTITIONS_H

#include "engine/core/core.h"

/* Call when the jobs' ports have their authorised keys, without OpenSM's lock. */
void partitions_update(struct engine *engine, struct job *const *jobs, size_t count);

#endif
