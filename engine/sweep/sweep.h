/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows the subnet manager's heavy sweeps. Only this changes the phase and the role
 * (core/role.h). */
#ifndef IBTENANT_ENGINE_SWEEP_SWEEP_H
#define IBTENANT_ENGINE_SWEEP_SWEEP_H

#include "engine/core/core.h"

/* Returns 0 or -ENOMEM. */
int sweep_create(struct engine *engine);
void sweep_destroy(struct engine *engine);

void sweep_begin(struct engine *engine);
/* After discovery. As master, it evaluates the policy on the fabric and starts a round. */
void sweep_configure(struct engine *engine);
void sweep_settle(struct engine *engine, bool clean);
/* For a sweep that has ended in any way. */
void sweep_end(struct engine *engine);
/* Notices what raises no event: a sweep that ended early, and a change of role. */
void sweep_tick(struct engine *engine, int64_t now);

#endif
