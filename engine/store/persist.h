/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The one writer of the store. It makes the audit log, engine->state and the safety net durable,
 * and raises an alarm while it cannot. Others only append to the log and edit the state.
 */
#ifndef IBTENANT_ENGINE_STORE_PERSIST_H
#define IBTENANT_ENGINE_STORE_PERSIST_H

#include "engine/core/core.h"
#include "engine/store/store.h"

/* Opens the store, and with it engine->log. Returns 0 or -errno; a full disk is only an alarm. */
int persist_create(struct engine *engine);
/* Records the stop, and closes engine->log. */
void persist_destroy(struct engine *engine);
/* The store's load(). The caller makes the state that was found engine->state. */
int persist_load(struct engine *engine, struct found_state *found, struct diags *diags);

/*
 * Returns 0 when all that was recorded or decided so far would survive a crash. Else it returns
 * -errno, with an error in `diags` if that is not NULL.
 */
int persist(struct engine *engine, struct diags *diags);
/*
 * The same in steps, for what was there at persist_mark(). Without `wait`, persist_until() returns
 * -EINPROGRESS until the store has answered.
 */
uint64_t persist_mark(const struct engine *engine);
int persist_until(struct engine *engine, uint64_t mark, bool wait, struct diags *diags);

/* Begins a save now, or as soon as the one that is running has ended. Never waits. */
void persist_soon(struct engine *engine);

/* Returns 0 or -errno. After -ETIME, the key may yet be changed. */
int persist_rotate_key(struct engine *engine, const struct control_peer *actor);
/* Retries, housekeeping, and putting back what was deleted. Never waits for the disk. */
void persist_tick(struct engine *engine, int64_t now);

#endif
