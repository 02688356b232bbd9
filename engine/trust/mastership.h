/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether we are the only master, and have been. Every master writes its own LID into each port's
 * MasterSMLID, so the devices tell of another one even if our subnet manager ignores it, or
 * slept through it.
 */
#ifndef IBTENANT_ENGINE_TRUST_MASTERSHIP_H
#define IBTENANT_ENGINE_TRUST_MASTERSHIP_H

#include "engine/core/core.h"

int mastership_create(struct engine *engine);
void mastership_destroy(struct engine *engine);

/* After discovery: notes a lapse if there has been another master. `fabric` may be NULL. */
void mastership_examine(struct engine *engine, const struct fabric *fabric);
/* An `apply` while no partner runs says that there is none any more. */
void mastership_note_applied(struct engine *engine);
/* After a sweep with no error, which has written our LID into every port. */
void mastership_note_lids_written(struct engine *engine);
void mastership_forget(struct engine *engine);

/*
 * Asks our own port who its master is, unless that was done a moment ago. Returns whether it named
 * us. If it named another, that is a lapse, and a sweep is on its way.
 */
bool mastership_prove(struct engine *engine);
/* Whether another manager is acting as master too, in which case we only revoke. */
bool mastership_is_contested(const struct engine *engine);

void mastership_tick(struct engine *engine, int64_t now);

#endif
