/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads cabling and LIDs from OpenSM's subnet, and writes multicast trees into it. */
#include "plugin/routing/subnet.h"

#include <stdlib.h>

#include "plugin/subnet/subnet.h"

#include <opensm/osm_mcast_mgr.h>

/* A port gets no more LIDs than OpenSM gave it, whatever it says of itself. */
static void read_address(osm_opensm_t *osm, osm_physp_t *physp, struct fabric_port *port)
{
	osm_subn_t *subnet = &osm->subn;
	const osm_port_t *owner;
	uint16_t lid;

	if (physp->p_node->sw ? physp->port_num > 0 : physp->port_num == 0)
		return;
	lid = cl_ntoh16(osm_physp_get_base_lid(physp));
	owner = osm_get_port_by_lid_ho(subnet, lid);
	port->guid = cl_ntoh64(osm_physp_get_port_guid(physp));
	if (!owner || owner->guid != osm_physp_get_port_guid(physp))
		return;
	port->lid = lid;
	while (port->lmc < osm_physp_get_lmc(physp) &&
	       osm_get_port_by_lid_ho(subnet, (uint16_t)(lid + (2U << port->lmc) - 1)) == owner)
		port->lmc++;
}

static bool is_whole(osm_physp_t *end)
{
	return end->p_remote_physp->p_remote_physp == end && end->p_remote_physp->port_num;
}

static bool is_whole_and_healthy(osm_physp_t *end)
{
	return is_whole(end) &&
	       (!end->p_node->sw || !end->p_remote_physp->p_node->sw || osm_link_is_healthy(end));
}

struct fabric *routing_read_subnet(osm_subn_t *subnet, bool healthy_only)
{
	struct subnet_reader reader = {
		.takes_cable = healthy_only ? is_whole_and_healthy : is_whole,
		.describe_port = read_address,
	};

	return subnet_read(subnet->p_osm, &reader);
}

static void forward(osm_switch_t *sw, uint16_t mlid, uint8_t port)
{
	if (sw && (unsigned int)(mlid - IB_LID_MCAST_START_HO) < sw->mcast_tbl.mft_depth)
		osm_mcast_tbl_set(&sw->mcast_tbl, mlid, port);
}

/* Opens each member's own switch port, and counts the members of each switch. */
static uint32_t add_members(const struct graph *graph, cl_qlist_t *list, uint16_t mlid,
			    uint32_t *members)
{
	uint32_t total = 0;

	for (cl_list_item_t *item = cl_qlist_head(list); item != cl_qlist_end(list);
	     item = cl_qlist_next(item)) {
		const osm_physp_t *port = ((osm_mcast_work_obj_t *)(void *)item)->p_port->p_physp;
		const osm_physp_t *last = port->p_node->sw ? port : port->p_remote_physp;
		uint32_t v =
			last && last->p_node->sw ?
				graph_find(graph, cl_ntoh64(osm_node_get_node_guid(last->p_node))) :
				NO_INDEX;

		if (v == NO_INDEX)
			continue;
		forward(last->p_node->sw, mlid, last == port ? 0 : last->port_num);
		members[v]++;
		total++;
	}
	return total;
}

/* A cable of the tree belongs to the group if there are members on both sides of it. */
static void add_branches(osm_subn_t *subnet, const struct graph *graph, const uint32_t *tree,
			 uint16_t mlid, uint32_t *members, uint32_t total)
{
	for (uint32_t position = graph->count - 1; position > 0; position--) {
		uint32_t v = graph->order[position];
		const struct link *link = &graph->links[tree[v]];

		members[link->to] += members[v];
		if (!members[v] || members[v] == total)
			continue;
		forward(routing_switch(subnet, &graph->vertices[v]), mlid, link->port);
		forward(routing_switch(subnet, &graph->vertices[link->to]), mlid,
			graph->links[link->back].port);
	}
}

ib_api_status_t routing_set_multicast(osm_subn_t *subnet, const struct graph *graph,
				      const uint32_t *tree, osm_mgrp_box_t *group)
{
	ib_api_status_t status = IB_SUCCESS;
	uint32_t *members = NULL;
	cl_qlist_t list;
	cl_qmap_t map;

	osm_purge_mtree(&subnet->p_osm->sm, group);
	if (osm_mcast_make_port_list_and_map(&list, &map, group)) {
		status = IB_INSUFFICIENT_MEMORY;
	} else if (cl_qlist_count(&list) > 1) {
		members = calloc(graph->count, sizeof(*members));
		if (members)
			add_branches(subnet, graph, tree, group->mlid, members,
				     add_members(graph, &list, group->mlid, members));
		else
			status = IB_INSUFFICIENT_MEMORY;
	}
	free(members);
	osm_mcast_drop_port_list(&list);
	return status;
}
