/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The plugin's transport for SMPs: an agent of our own in OpenSM's vendor layer. Its packets never
 * enter OpenSM's queues, so the sweeper does not wait for them and the cache does not see their
 * replies. Use the channel with the engine's lock and without OpenSM's.
 */
#ifndef IBTENANT_PLUGIN_SMP_AGENT_H
#define IBTENANT_PLUGIN_SMP_AGENT_H

#include "mad/channel.h"
#include "plugin/core/opensm.h"

/* Call before OpenSM binds its own agent, as a plugin's create() does. NULL on failure. */
struct smp_channel *agent_open(osm_opensm_t *osm);
/* Accepts NULL. */
void agent_close(struct smp_channel *channel);

#endif
