/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A manager that may be out of date grants nothing on that basis.
 *
 * A lapse is anything after which a port may have changed owner without our knowing: another
 * master, a restored store, or running ports that contradict the store. It puts every port in
 * doubt, and only the devices or an operator can take a port out again:
 *
 *                       found running with the policy's keys
 *   lapse -> IN_DOUBT ---------------------------------------> follows the policy
 *               |                                                    ^
 *               | found running with other keys, or links up         | apply
 *               +--------------------------------------------> HELD -+
 *
 * A held port keeps the keys that it is running with, less any that would join tenants, and gains
 * none (holds.h). A shared store can account for a lapse, which then puts no port in doubt
 * (engine/shared/follow.h).
 */
#ifndef IBTENANT_ENGINE_TRUST_DOUBT_H
#define IBTENANT_ENGINE_TRUST_DOUBT_H

#include "engine/core/core.h"

/*
 * In a sweep, before its round: reads the ports that have arrived running, and decides which are
 * held. After a lapse it also ends what we knew before it. `earlier` is of our last sweep, or NULL
 * if that was in another run or we have stood by since. Returns false when out of memory.
 */
bool doubt_examine(struct engine *engine, const struct decisions *earlier,
		   const struct origin *origin);

/* An operator has vouched for the policy in force, so every port follows it. */
void doubt_end(struct engine *engine, const struct origin *origin);

#endif
