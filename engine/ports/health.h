/* SPDX-License-Identifier: BSD-2-Clause */
/* The alarms that follow from the ports and from opensm.conf. Needs the plugin's lock. */
#ifndef IBTENANT_ENGINE_PORTS_HEALTH_H
#define IBTENANT_ENGINE_PORTS_HEALTH_H

#include "plugin/core/plugin.h"

/* Restates the alarms for unconfirmed and held ports; if `quarantine_too`, for quarantined ones. */
void health_review_ports(struct plugin *plugin, bool quarantine_too);
/* Appends why a port is not confirmed, and if it waits for another, which and how to end that. */
void health_describe_problem(const struct plugin *plugin, const struct tracked_port *port,
			     struct buf *out);

/* Restates the alarms for ports that keep drifting. */
void health_review_drift(struct plugin *plugin);
void health_forget_drift(struct plugin *plugin);

/* Overrides the options that would undo isolation, and warns of them. Call on OpenSM's thread. */
void health_review_options(struct plugin *plugin);

/* Whether an sm_key or sa_key is missing or as OpenSM ships it. */
bool health_is_default_key(ib_net64_t key);

#endif
