/* SPDX-License-Identifier: BSD-2-Clause */
/* Requests that the master carries out for us, by way of the shared store. */
#ifndef IBTENANT_ENGINE_REQUEST_FORWARD_H
#define IBTENANT_ENGINE_REQUEST_FORWARD_H

#include "engine/request/request.h"

/* Returns 0 or -ENOMEM. */
int forward_create(struct engine *engine);
/* Answers all that still wait. */
void forward_destroy(struct engine *engine);

/*
 * Passes the request on, and sees to its reply. The envelope is borrowed. After an error, which is
 * in `request`, the reply is the caller's to send.
 */
enum request_error forward_send(struct engine *engine, const struct envelope *envelope,
				struct request *request);
/* For a question that was answered here: says so if the master might have answered otherwise. */
void forward_qualify_answer(const struct engine *engine, struct request *request);
/*
 * Passes on the master's replies. Returns true with a request that never got there, and whose body
 * is then the caller's. Call it until it returns false.
 */
bool forward_collect(struct engine *engine, struct envelope *returned);
/* Gives up on requests that are overdue, and sends our unshared edits to be merged. */
void forward_tick(struct engine *engine, int64_t now);

#endif
