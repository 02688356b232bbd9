/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Runs an engine inside a process: with the folder store, the control socket, the metrics file, and
 * a worker thread for requests and timers.
 *
 * The worker and the back end's threads take turns under one lock, called the engine's lock. Hold
 * it for every call into the engine. It comes before any lock of the subnet manager's.
 */
#ifndef IBTENANT_ENGINE_SERVICE_SERVICE_H
#define IBTENANT_ENGINE_SERVICE_SERVICE_H

#include "engine/core/core.h"

struct service;

/*
 * For an engine whose back end is set. `options` may be NULL. Returns 0 or -errno, and in either
 * case sets `*made` for service_stop().
 */
int service_start(struct engine *engine, const char *options, struct service **made);
/* Closes the engine too. Call it without the lock. Accepts NULL. */
void service_stop(struct service *service);

void service_lock(struct service *service);
/* Also wakes the worker if no sweep is running, as changes may have been waiting for that. */
void service_unlock(struct service *service);
/* Between sweeps: gives up the lock until the waiting changes have run, or for two seconds. */
void service_let_changes_run(struct service *service);

#endif
