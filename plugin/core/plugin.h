/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The plugin is the engine's back end inside OpenSM.
 *
 * Its functions run under the engine's lock (engine/service/service.h), unless they say otherwise.
 * That lock comes before OpenSM's. So whatever OpenSM calls under its own lock, such as a screen or
 * a routing engine, must not take the engine's lock.
 */
#ifndef IBTENANT_PLUGIN_CORE_PLUGIN_H
#define IBTENANT_PLUGIN_CORE_PLUGIN_H

#include "engine/core/core.h"
#include "mad/link_access.h"
#include "plugin/core/opensm.h"

struct plugin {
	struct engine engine;
	struct service *service;
	osm_opensm_t *osm;
	struct smp_channel *smp;         /* NULL until the back end has started */
	struct counter_reader *counters; /* NULL too if it could not be opened */
	struct partition_file *partition_file;

	int64_t probed_phase;   /* `phase_since` of the last phase in which we probed the sweeper */
	int64_t sweep_own_time; /* spent in the events of this sweep */

	/* What opensm.conf asked for, where the plugin overrides it. */
	const char *configured_partition_file;
	bool enforcement_configured;
	bool safety_net_configured;
	uint8_t priority_configured;
	uint8_t priority_in_file; /* these two as we last left them */
	uint8_t priority_set;
};

static inline struct plugin *plugin_of(const struct engine *engine)
{
	return (struct plugin *)engine;
}

#endif
