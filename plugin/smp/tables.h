/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The two PKey tables that guard a link, a port's own and its switch port's, on the devices.
 * Whatever is read goes into OpenSM's cache too, which keeps its path records true and its PKey
 * manager idle. Call with the engine's lock held and OpenSM's not, unless noted.
 */
#ifndef IBTENANT_PLUGIN_SMP_TABLES_H
#define IBTENANT_PLUGIN_SMP_TABLES_H

#include "plugin/core/plugin.h"

/*
 * Fills `link` from OpenSM's cache, with `wanted` equal to `held`. Returns 0,
 * -ENOENT for a port that OpenSM no longer has, or -ENOMEM. `link` starts zeroed, or is one that
 * was loaded before and whose memory is then used again.
 */
int link_load(struct plugin *plugin, struct arena *arena, uint64_t guid, struct link_tables *link);

/* Reads both tables whole. */
void links_read(struct plugin *plugin, struct link_tables *const *links, size_t count);
/* Writes the blocks that differ and reads them back, with a few tries; reads all that is not fresh.
 */
void links_program(struct plugin *plugin, struct link_tables *const *links, size_t count);

#endif
