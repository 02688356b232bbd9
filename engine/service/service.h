/* SPDX-License-Identifier: BSD-2-Clause */
/* The plugin's thread: it serves the control socket and runs the timers. */
#ifndef IBTENANT_ENGINE_SERVICE_SERVICE_H
#define IBTENANT_ENGINE_SERVICE_SERVICE_H

#include "plugin/core/plugin.h"

/* Returns 0 or -ENOMEM. */
int worker_create(struct plugin *plugin);
/* Failing that, policy is still enforced at sweeps, under an alarm. */
void worker_start(struct plugin *plugin);
/* Joins the thread. Call without the plugin's lock. */
void worker_destroy(struct plugin *plugin);
/* Needs the plugin's lock. */
void worker_wake(struct plugin *plugin);

#endif
