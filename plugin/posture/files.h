/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What other users of this host can change or read. Each function gives an object that maps what is
 * at fault, such as a path, to the reason.
 */
#ifndef IBTENANT_PLUGIN_POSTURE_FILES_H
#define IBTENANT_PLUGIN_POSTURE_FILES_H

#include "plugin/core/plugin.h"

/* The policy, the state and OpenSM's own files, and every folder on the way. 0 or -errno. */
int posture_open_files(struct plugin *plugin, json_t **found);
/* The places to which OpenSM prints its keys, where those are not private. NULL if no memory. */
json_t *posture_key_outputs(const struct plugin *plugin);

#endif
