/* SPDX-License-Identifier: BSD-2-Clause */
/* Requests that the master carries out for us, by way of the shared store. */
#ifndef IBTENANT_ENGINE_REQUEST_FORWARD_H
#define IBTENANT_ENGINE_REQUEST_FORWARD_H

#include "engine/request/request.h"

/* Returns 0 or -ENOMEM. */
int forward_create(struct engine *engine);
/* Answers all that still wait. */
void forward_destroy(struct engine *engine);

/* Passes the request on, and sees to its reply. The envelope is borrowed. */
void forward_send(struct engine *engine, const struct envelope *envelope);
/*
 * Passes on the master's replies. Returns true with a request that never got there, and whose body
 * is then the caller's. Call it until it returns false.
 */
bool forward_collect(struct engine *engine, struct envelope *returned);
/* Gives up on requests that are overdue, and sends our unshared edits to be merged. */
void forward_tick(struct engine *engine, int64_t now);

#endif
