/* SPDX-License-Identifier: BSD-2-Clause */
/* The alarms that follow from the ports and from opensm.conf. Needs the plugin's lock. */
#ifndef IBTENANT_PLUGIN_HEALTH_H
#define IBTENANT_PLUGIN_HEALTH_H

#include "plugin/plugin.h"

/* Restates the alarms for unconfirmed ports and, if `quarantine_too`, for quarantined ones. */
void health_review_ports(struct plugin *plugin, bool quarantine_too);

/* Overrides the options that would undo isolation, and warns of them. Call on OpenSM's thread. */
void health_review_options(struct plugin *plugin);

/* Whether an sm_key or sa_key is missing or as OpenSM ships it. */
bool health_is_default_key(ib_net64_t key);

#endif
