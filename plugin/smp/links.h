/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Links as OpenSM's cache has them. Whatever mad/ reads from the devices goes back into that cache,
 * which keeps OpenSM's path records true and its PKey manager idle.
 */
#ifndef IBTENANT_PLUGIN_SMP_LINKS_H
#define IBTENANT_PLUGIN_SMP_LINKS_H

#include "plugin/core/plugin.h"

/* For mad/'s functions on links, which must then be called without OpenSM's lock. */
struct link_access link_access_of(struct plugin *plugin);

/* As load_link() in engine/core/backend.h. Needs OpenSM's lock. */
int link_load(struct plugin *plugin, struct arena *arena, uint64_t guid, struct link_tables *link);

#endif
