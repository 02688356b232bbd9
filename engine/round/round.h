/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A round brings the devices in line with plugin->decisions. It is the only way that keys change:
 *
 *   record the decisions -> revoke, read back -> make record and state durable ->
 *   grant what the gate lets through, read back -> record the outcomes
 *
 * Ports that are not confirmed at its end are tried again by reconcile_tick(). In a sweep, such a
 * port's new link is withheld. Needs the plugin's lock, and plugin->master.
 */
#ifndef IBTENANT_ENGINE_ROUND_ROUND_H
#define IBTENANT_ENGINE_ROUND_ROUND_H

#include "plugin/core/plugin.h"

int reconciler_create(struct plugin *plugin);
void reconciler_destroy(struct plugin *plugin);
/* At shutdown: saves what the timers have not got to yet, and that we stopped in good order. */
void reconciler_save_last(struct plugin *plugin);
/* Forgets all ports, after a lapse. Only in a sweep, which then tracks them anew. */
void reconciler_forget(struct plugin *plugin);

/* Errors in `diags` (may be NULL) are about the round as a whole; ports carry their own problem. */
void reconcile(struct plugin *plugin, const struct origin *origin, struct diags *diags);
void reconcile_tick(struct plugin *plugin, int64_t now);

/* Records that a confirmed port was found otherwise, and leaves it for the next round to repair. */
struct link_tables;
void reconcile_note_drift(struct plugin *plugin, struct tracked_port *port,
			  const struct link_tables *link);

#endif
