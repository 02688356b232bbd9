/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether we are the only master, and have been. Every master writes its own LID into each port's
 * MasterSMLID, so the devices tell of another one even if OpenSM ignores it or slept through it.
 * Needs the plugin's lock and not OpenSM's.
 */
#ifndef IBTENANT_ENGINE_TRUST_MASTERSHIP_H
#define IBTENANT_ENGINE_TRUST_MASTERSHIP_H

#include "plugin/core/plugin.h"

int mastership_create(struct plugin *plugin);
void mastership_destroy(struct plugin *plugin);

/* After discovery: whether OpenSM is about to leave the subnet to another manager. */
bool mastership_is_yielding(struct plugin *plugin);
/* After discovery, unless yielding: notes a lapse if there has been another master. */
void mastership_examine(struct plugin *plugin);
/* An `apply` while no partner runs says that there is none any more. */
void mastership_note_applied(struct plugin *plugin);
void mastership_note_subnet_up(struct plugin *plugin);
void mastership_forget(struct plugin *plugin);

/*
 * Asks our own port who its master is, unless that was done a moment ago. Returns whether it named
 * us. If it named another, that is a lapse, and a sweep is on its way.
 */
bool mastership_prove(struct plugin *plugin);
/* Whether another manager is acting as master too, in which case we only revoke. */
bool mastership_is_contested(const struct plugin *plugin);

void mastership_tick(struct plugin *plugin, int64_t now);

#endif
