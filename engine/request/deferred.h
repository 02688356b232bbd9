/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Changes that are in force, and whose replies wait: first for the shared store and the grants that
 * follow its commit, and then for what a feature has yet to write. They hold nothing else up.
 */
#ifndef IBTENANT_ENGINE_REQUEST_DEFERRED_H
#define IBTENANT_ENGINE_REQUEST_DEFERRED_H

#include "engine/request/request.h"

/* Returns 0 or -ENOMEM. */
int deferred_create(struct engine *engine);
/* Answers all that still wait. */
void deferred_destroy(struct engine *engine);

/* For a request that has been carried out, with this `error`. Returns whether it took it over. */
bool deferred_take(struct engine *engine, const struct envelope *envelope, enum request_error error,
		   const struct request *request);
void deferred_release(struct engine *engine, int64_t now);
/* Whether an `apply --confirm` has yet to be answered. */
bool deferred_has_trial(const struct engine *engine);

#endif
