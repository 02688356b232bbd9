/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the running ports and reads their PKey tables, by Gets alone and a switch at a time. It
 * uses nothing of OpenSM's subnet, which a standby does not keep up to date. Links that are not
 * Active carry no traffic and are not followed. Call it without OpenSM's lock.
 */
#ifndef IBTENANT_PLUGIN_SMP_WALK_H
#define IBTENANT_PLUGIN_SMP_WALK_H

#include "plugin/core/plugin.h"

/* Returns 1 while there is more to do, 0 at the end, or -ENOMEM. */
int walk_step(struct plugin *plugin, struct walk *walk);

#endif
