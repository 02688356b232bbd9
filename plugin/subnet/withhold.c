/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps links from going Active. */
#include "plugin/subnet/withhold.h"

#include <stdlib.h>

#include "plugin/subnet/subnet.h"

void withhold_endport(osm_port_t *port)
{
	port->discovery_count = 0;
	port->p_node->physp_discovered[port->p_physp->port_num] = 0;
}

static void withhold_node(osm_opensm_t *osm, osm_node_t *node)
{
	node->discovery_count = 0;
	for (unsigned int number = 0; number < osm_node_get_num_physp(node); number++) {
		osm_physp_t *physp = osm_node_get_physp_ptr(node, number);
		osm_port_t *port =
			physp ? osm_get_port_by_guid(&osm->subn, physp->port_guid) : NULL;

		if (port)
			port->discovery_count = 0;
	}
}

static osm_node_t *discovered_switch_behind(osm_physp_t *physp)
{
	osm_physp_t *peer = physp ? physp->p_remote_physp : NULL;

	return peer && peer->p_node->sw && peer->p_node->discovery_count ? peer->p_node : NULL;
}

/* Sets the flag of each switch's port that the subnet manager reaches. Routing resets the flags. */
static void flag_reachable(osm_opensm_t *osm, osm_node_t *first, osm_node_t **queue)
{
	size_t head = 0, tail = 0;

	osm_get_port_by_guid(&osm->subn, first->node_info.port_guid)->flag = 1;
	queue[tail++] = first;
	while (head < tail) {
		osm_node_t *node = queue[head++];

		for (unsigned int number = 1; number < osm_node_get_num_physp(node); number++) {
			osm_node_t *next =
				discovered_switch_behind(osm_node_get_physp_ptr(node, number));
			osm_port_t *port =
				next ? osm_get_port_by_guid(&osm->subn, next->node_info.port_guid) :
				       NULL;

			if (port && !port->flag) {
				port->flag = 1;
				queue[tail++] = next;
			}
		}
	}
}

static void withhold_unreachable_switches(osm_opensm_t *osm, osm_node_t *first)
{
	osm_node_t **queue = calloc(cl_qmap_count(&osm->subn.node_guid_tbl), sizeof(osm_node_t *));
	osm_port_t *port;

	/* Switches that are cut off only make routing untidy, so this step may be left out. */
	if (!queue)
		return;
	for_each_in_qmap(port, &osm->subn.port_guid_tbl)
		port->flag = 0;
	flag_reachable(osm, first, queue);
	for_each_in_qmap(port, &osm->subn.port_guid_tbl) {
		if (port->p_node->sw && !port->flag)
			withhold_node(osm, port->p_node);
		port->flag = 0;
	}
	free(queue);
}

void withhold_cable(osm_opensm_t *osm, osm_physp_t *end)
{
	if (osm->sm.ucast_mgr.cache_valid)
		osm_ucast_cache_invalidate(&osm->sm.ucast_mgr);
	osm_physp_unlink(end, end->p_remote_physp);
}

void withhold_unreachable(osm_opensm_t *osm)
{
	osm_port_t *own = osm_get_port_by_guid(&osm->subn, osm->subn.sm_port_guid);
	osm_node_t *first = NULL;
	osm_port_t *port;

	if (own)
		first = own->p_node->sw ? own->p_node : discovered_switch_behind(own->p_physp);
	if (!first || !osm_get_port_by_guid(&osm->subn, first->node_info.port_guid))
		return;

	withhold_unreachable_switches(osm, first);

	for_each_in_qmap(port, &osm->subn.port_guid_tbl) {
		const osm_physp_t *peer = port->p_physp->p_remote_physp;

		if (!port->p_node->sw && peer && !peer->p_node->discovery_count)
			withhold_endport(port);
	}
}

void withhold_new_links(osm_opensm_t *osm)
{
	osm_port_t *port;

	for_each_in_qmap(port, &osm->subn.port_guid_tbl)
		if (!port->p_node->sw && port->guid != osm->subn.sm_port_guid &&
		    !subnet_link_is_active(port->p_physp))
			withhold_endport(port);
}
