/* SPDX-License-Identifier: BSD-2-Clause */
/* The rates of a cable's two ends, from OpenSM's copy of their PortInfo. */
#ifndef IBTENANT_PLUGIN_SUBNET_CABLE_H
#define IBTENANT_PLUGIN_SUBNET_CABLE_H

#include "engine/core/link_health.h"
#include "plugin/core/opensm.h"

/* As describe_cable() of engine/core/backend.h. It needs OpenSM's lock. */
bool subnet_describe_cable(osm_opensm_t *osm, uint64_t switch_guid, uint8_t number,
			   struct link_end ends[2]);

#endif
