/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads PortCounters, through an agent of our own in OpenSM's vendor layer. A thread sends the
 * queries, so that a host that does not answer holds up nothing else. OpenSM's performance manager
 * may run as well, but is not needed.
 */
#ifndef IBTENANT_PLUGIN_COUNTERS_H
#define IBTENANT_PLUGIN_COUNTERS_H

#include "plugin/core/plugin.h"

/* Call before OpenSM binds its own agents. NULL on failure. */
struct counter_reader *counters_open(osm_opensm_t *osm);
/* Accepts NULL. */
void counters_close(struct counter_reader *reader);

/* The operations of engine/core/backend.h. */
bool counters_ask(struct engine *engine, struct counter_queries *queries);
bool counters_take(struct engine *engine, struct counter_queries *queries);

#endif
