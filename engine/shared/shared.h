/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One history for several managers, in a store that they share (store.h). InfiniBand elects the
 * master, which commits (commit.h), and the others follow (follow.h). engine->shared is NULL
 * without such a store, and all of these then do nothing.
 */
#ifndef IBTENANT_ENGINE_SHARED_SHARED_H
#define IBTENANT_ENGINE_SHARED_SHARED_H

#include "engine/core/core.h"

/* After the stored policy is in force. Returns 0 or -ENOMEM. */
int shared_create(struct engine *engine);
void shared_destroy(struct engine *engine);
/* Before the first sweep: gives the store a moment to answer. */
void shared_start(struct engine *engine);

/* Takes in what the store has said, and acts on it. */
void shared_work(struct engine *engine);
void shared_tick(struct engine *engine);

/* Where a request is to be carried out. */
enum route {
	ROUTE_HERE,
	ROUTE_MASTER,  /* by another manager */
	ROUTE_NOT_YET, /* here, if that lasts; but a master is about to have the epoch */
};

/* What is `urgent` does not wait for a slow claim of our own. */
enum route shared_route(const struct engine *engine, bool urgent);

#endif
