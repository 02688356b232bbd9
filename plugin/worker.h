/* SPDX-License-Identifier: BSD-2-Clause */
/* The plugin's thread: it serves the control socket and runs the timers. */
#ifndef IBTENANT_PLUGIN_WORKER_H
#define IBTENANT_PLUGIN_WORKER_H

#include "plugin/plugin.h"

/* Opens the socket. Returns 0 or -ENOMEM; a socket that cannot be opened is an alarm. */
int worker_create(struct plugin *plugin);
/* Failing that, policy is still enforced at sweeps, under an alarm. */
void worker_start(struct plugin *plugin);
/* Joins the thread. Call without the plugin's lock. */
void worker_destroy(struct plugin *plugin);

/* The rest need the plugin's lock. */

void worker_wake(struct plugin *plugin);
size_t worker_waiting(const struct plugin *plugin);
bool worker_has_waiting_apply(const struct plugin *plugin);
/* Waits, without the lock and for a bounded time, until the changes now waiting have been made. */
void worker_let_requests_run(struct plugin *plugin);

#endif
