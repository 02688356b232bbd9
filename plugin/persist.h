/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes the audit log and the state folder durable, and raises an alarm while they cannot be. */
#ifndef IBTENANT_PLUGIN_PERSIST_H
#define IBTENANT_PLUGIN_PERSIST_H

#include "plugin/plugin.h"

/*
 * Commits the log, then saves what has changed of the state and the safety net. Returns 0 when all
 * that was recorded or decided so far would survive a crash; else -errno, with an error in `diags`
 * if that is not NULL. Cheap when there is nothing to do. Needs the plugin's lock.
 */
int persist(struct plugin *plugin, struct diags *diags);

int persist_make_folder(const struct plugin *plugin);

/* Once a second: retries, housekeeping, and putting back what was deleted. */
void persist_tick(struct plugin *plugin);

#endif
