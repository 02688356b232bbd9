/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks the devices who is behind each switch port, where OpenSM's discovery cannot say. */
#ifndef IBTENANT_PLUGIN_GUARD_SIGHTINGS_H
#define IBTENANT_PLUGIN_GUARD_SIGHTINGS_H

#include "plugin/core/plugin.h"

struct sighting {
	struct smp_target to_switch;
	uint64_t switch_guid;
	uint8_t switch_port;
	bool toward_manager; /* the subnet manager reaches the switch through this port */

	/* Who answered. */
	uint64_t guid; /* of the port; all of a switch's ports share one */
	uint64_t node_guid;
	uint8_t port;
	bool is_switch;
};

struct sightings ARRAY_OF(struct sighting);

/*
 * Appends a sighting for each linked port of each switch that OpenSM knows.
 * Call it without OpenSM's lock. `sightings->failed` is set when memory ran out.
 */
void sightings_collect(struct plugin *plugin, struct sightings *sightings);

#endif
