/* SPDX-License-Identifier: BSD-2-Clause */
/* Why ports are off their pins: a replaced switch, two swapped cables, or one that was moved. */
#ifndef IBTENANT_ENGINE_PORTS_MISPLACED_H
#define IBTENANT_ENGINE_PORTS_MISPLACED_H

#include "engine/core/core.h"

/*
 * The switch that has taken the place of a missing one, or NULL. It is not in the inventory, and
 * every port that is pinned to the old one and is on the fabric has the same number on it.
 */
const struct fabric_node *switch_replacement(const struct decisions *decisions,
					     const struct inventory_switch *old);

/* Raises the one alarm for this port's cause. `replaced` has the switches that have had theirs. */
void misplaced_raise(struct engine *engine, const struct decision *decision,
		     struct guids *replaced);

#endif
