/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads every table from the devices, after start-up and then periodically, and has differences
 * repaired. It works in short steps between which a sweep or a change can go first.
 */
#ifndef IBTENANT_ENGINE_ROUND_DRIFT_H
#define IBTENANT_ENGINE_ROUND_DRIFT_H

#include "engine/core/core.h"

int drift_create(struct engine *engine);
void drift_destroy(struct engine *engine);

void drift_start_pass_soon(struct engine *engine);
/* Reads the next few ports if a pass is due. Returns whether more is waiting to be read. */
bool drift_step(struct engine *engine, int64_t now);

#endif
