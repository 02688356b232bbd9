/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Requests, from their arrival to their reply. Questions are answered at once. Changes queue until
 * no sweep is running and no round is open. Their replies wait for their round, and may then be
 * deferred (deferred.h). A request whose client has gone is never begun. With a shared store, a
 * standby passes its requests to the master (forward.h).
 */
#ifndef IBTENANT_ENGINE_REQUEST_INBOX_H
#define IBTENANT_ENGINE_REQUEST_INBOX_H

#include "engine/core/error.h"
#include "engine/request/request.h"

/* Returns 0 or -ENOMEM. */
int inbox_create(struct engine *engine);
/* Answers all that still wait. */
void inbox_destroy(struct engine *engine);

/* `body` is borrowed. NULL stands for a caller who has no permission at all, and was not heard. */
void inbox_submit(struct engine *engine, uint64_t ticket, const struct control_peer *principal,
		  json_t *body);
/* Whether a change may run now. It first drops the withdrawn, and refuses those that waited too
 * long. */
bool inbox_has_change(struct engine *engine);
void inbox_run_change(struct engine *engine);
/* Runs a change that nobody waits for. Only if a round may start. */
void inbox_run_timer(struct engine *engine, request_handler *handle);
/* Call as soon as a round may have ended, before another can start. */
void inbox_resume(struct engine *engine);

/* Answers the requests that the master has, and takes back those that never got there. */
void inbox_collect_forwarded(struct engine *engine);
/* Records the refusals that were only counted. */
void inbox_tick(struct engine *engine, int64_t now);

#endif
