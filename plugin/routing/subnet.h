/* SPDX-License-Identifier: BSD-2-Clause */
/* OpenSM's subnet as the route planner needs it. Both functions need OpenSM's lock. */
#ifndef IBTENANT_PLUGIN_ROUTING_SUBNET_H
#define IBTENANT_PLUGIN_ROUTING_SUBNET_H

#include "lib/ib/fabric.h"
#include "plugin/core/opensm.h"
#include "policy/routing/graph.h"

/*
 * The cabling and LIDs as they are now, which the decisions' fabric predates. With `healthy_only`,
 * cables between switches that OpenSM has marked for their errors are left out. NULL on failure.
 */
struct fabric *routing_read_subnet(osm_subn_t *subnet, bool healthy_only);

/* Sets a group's entries in the multicast tables, along `tree` (see plan_multicast_tree()). */
ib_api_status_t routing_set_multicast(osm_subn_t *subnet, const struct graph *graph,
				      const uint32_t *tree, osm_mgrp_box_t *group);

/* NULL if it has left the subnet since. */
static inline osm_switch_t *routing_switch(osm_subn_t *subnet, const struct vertex *vertex)
{
	return osm_get_switch_by_guid(subnet, cl_hton64(vertex->node->guid));
}

#endif
