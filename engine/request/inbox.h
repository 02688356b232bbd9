/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Questions are answered at once. Changes queue until no sweep is running, and their replies may
 * wait for a feature. A request whose client has gone is never begun. Call with the plugin's lock.
 */
#ifndef IBTENANT_ENGINE_REQUEST_INBOX_H
#define IBTENANT_ENGINE_REQUEST_INBOX_H

#include "plugin/core/plugin.h"

/* Returns 0 or -errno; a socket that cannot be opened is an alarm. */
int inbox_create(struct plugin *plugin);
/* Once the worker has ended. Answers all that still wait. */
void inbox_destroy(struct plugin *plugin);

/* Keeps the socket in place, and records the refusals that were only counted. */
void inbox_tick(struct plugin *plugin, int64_t now);
void inbox_stop_listening(struct plugin *plugin);
/* NULL while not listening. For the worker thread, which serves it without the lock. */
struct control_server *inbox_server(const struct plugin *plugin);

/* Runs the first change if it may, and says so. If not, refuses those that have waited too long. */
bool inbox_run_change(struct plugin *plugin);
void inbox_release_held(struct plugin *plugin, int64_t now);

size_t inbox_waiting(const struct plugin *plugin);
bool inbox_has_waiting_apply(const struct plugin *plugin);
/* Whether an `apply --confirm` has yet to be answered. */
bool inbox_holds_trial(const struct plugin *plugin);
/* For the sweeper: gives up the lock until the changes now waiting have run, or for two seconds. */
void inbox_let_requests_run(struct plugin *plugin);

#endif
