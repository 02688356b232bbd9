/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Takeover. A new master whose policy disagrees with running ports may be the stale one, so it
 * freezes: running ports keep their tables, and ports that link up get 0x7fff only.
 */
#ifndef IBTENANT_PLUGIN_FREEZE_H
#define IBTENANT_PLUGIN_FREEZE_H

#include "plugin/job.h"

/* Freezes if a port has arrived running, and its freshly read table is not as decided. */
void freeze_on_disagreement(struct plugin *plugin, struct job *const *jobs, size_t count);

/* Raises the alarm for a freeze that the state folder remembers. */
void freeze_resume(struct plugin *plugin);
void freeze_end(struct plugin *plugin);

/* Whether the port's keys stay as they are. Switches and our own port always follow the policy. */
bool freeze_holds(const struct plugin *plugin, const struct decision *decision);
/* Sets the target of each frozen port that has just arrived. */
void freeze_arrivals(struct plugin *plugin, struct arena *arena, struct job *const *jobs,
		     size_t count);

#endif
