/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The default store: the state folder and the policy folder that the options name. Its file work
 * runs on threads of its own (lib/base/io_thread.h), with copies of all that it needs.
 */
#ifndef IBTENANT_ENGINE_STORE_FOLDER_STORE_H
#define IBTENANT_ENGINE_STORE_FOLDER_STORE_H

#include "engine/core/core.h"
#include "engine/store/store.h"
#include "lib/base/io_thread.h"

/* For an engine whose options are set. NULL when out of memory. */
struct store *folder_store_new(struct engine *engine);
/* Accepts NULL. A thread that is still waiting for its disk keeps the memory. */
void folder_store_free(struct store *store);

/*
 * For any other look at files: runs `look`, which may use nothing but `question`, and gives its
 * answer. Takes `question`, which must share no value with the caller. Returns 0 or -errno; a NULL
 * question or answer means -ENOMEM.
 */
int folder_store_look(struct store *store, json_t *(*look)(const json_t *question),
		      json_t *question, json_t **answer);

/*
 * Runs a job that the engine cannot start without, for as long as it takes. The manager is not on
 * the fabric yet, so that holds nobody up. Returns 0, or -ETIME once it has been told to exit.
 */
int folder_store_await(struct engine *engine, struct io_thread *thread);

#endif
