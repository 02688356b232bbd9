/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The managers that the shared store lists, as an operator sees them: who is there, how far behind,
 * and the alarms for that. Only the two that give JSON may be called without a shared store.
 */
#ifndef IBTENANT_ENGINE_SHARED_ROSTER_H
#define IBTENANT_ENGINE_SHARED_ROSTER_H

#include "engine/core/core.h"

/* Returns 0 or -ENOMEM. */
int roster_create(struct engine *engine);
void roster_destroy(struct engine *engine);
/* Restates the alarms about other managers. */
void roster_review(struct engine *engine, int64_t now);

/* The members "store" and "managers" of the status. NULL when out of memory. */
json_t *roster_store_to_json(const struct engine *engine);
json_t *roster_to_json(const struct engine *engine);

enum presence {
	MANAGER_UNLISTED,
	MANAGER_GONE,
	MANAGER_BEHIND,
	MANAGER_BUSY, /* it follows the store, but is not a standby now */
	MANAGER_STANDS_BY,
};

enum presence roster_presence(const struct engine *engine, uint64_t guid);
/*
 * Appends the managers that `name` stands for: by the inventory, by GUID, or else by the name of
 * their host. NULL stands for all. They come in the order of their GUIDs.
 */
void roster_select(const struct engine *engine, const char *name, struct guids *guids);
/* Takes a manager that is gone off the list, until it starts again. */
void roster_forget(struct engine *engine, uint64_t guid);

#endif
