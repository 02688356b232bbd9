/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes the audit log and the state folder durable, and raises an alarm while they cannot be.
 * A thread does the writing (see disk.h), and borrows the log's files meanwhile. So others only
 * append to plugin->log, and never commit it. All need the plugin's lock.
 */
#ifndef IBTENANT_ENGINE_STORE_PERSIST_H
#define IBTENANT_ENGINE_STORE_PERSIST_H

#include "engine/store/found_state.h"
#include "plugin/core/plugin.h"

/* Locks the folder and opens plugin->log. Returns 0 or -errno; a full disk is only an alarm. */
int persist_create(struct plugin *plugin);
/* Records the stop, and closes plugin->log. */
void persist_destroy(struct plugin *plugin);
/* found_state_read(). -ETIME if OpenSM was told to exit before the disk answered. */
int persist_load(struct plugin *plugin, struct found_state *found, struct diags *diags);

/*
 * Commits the log, then saves what has changed of the state and the safety net. Returns 0 when all
 * that was recorded or decided so far would survive a crash; else -errno, with an error in `diags`
 * if that is not NULL. Nothing else proves that: plugin->state_unsaved is cleared as a save begins.
 */
int persist(struct plugin *plugin, struct diags *diags);

/* Returns 0 or -errno. After -ETIME, the key may yet be changed. */
int persist_rotate_key(struct plugin *plugin, const struct control_peer *actor);

/* Retries, housekeeping, and putting back what was deleted. Never waits for the disk. */
void persist_tick(struct plugin *plugin, int64_t now);

#endif
