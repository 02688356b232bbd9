/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What other users of this host can change or read. Each function needs the plugin's lock, and
 * returns an object from what is at fault, such as a path, to why; NULL when out of memory.
 */
#ifndef IBTENANT_PLUGIN_POSTURE_FILES_H
#define IBTENANT_PLUGIN_POSTURE_FILES_H

#include "plugin/plugin.h"

/* The policy, the state and OpenSM's own files, and every folder on the way to them. */
json_t *posture_open_files(const struct plugin *plugin);
/* The places to which OpenSM prints its keys, where those are not private. */
json_t *posture_key_outputs(const struct plugin *plugin);

#endif
