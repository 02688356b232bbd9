/* SPDX-License-Identifier: BSD-2-Clause */
/* The back end's operations on OpenSM's sweeper, and on its place among the subnet managers. */
#ifndef IBTENANT_PLUGIN_MANAGER_H
#define IBTENANT_PLUGIN_MANAGER_H

#include "engine/core/core.h"

void manager_request_sweep(struct engine *engine);
bool manager_sweep_has_ended(struct engine *engine);
enum sm_state manager_state(struct engine *engine);
bool manager_is_yielding(struct engine *engine);
bool manager_read_own_lids(struct engine *engine, struct own_lids *lids);
bool manager_claims_mastership(struct engine *engine, uint64_t guid);
void manager_set_rank(struct engine *engine, enum rank rank);

#endif
