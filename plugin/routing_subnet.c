/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads cabling and LIDs from OpenSM's subnet, and writes multicast trees into it. */
#include "plugin/routing_subnet.h"

#include <opensm/osm_mcast_mgr.h>
#include <stdlib.h>

struct node_pair {
	ib_net64_t key; /* as in OpenSM's table, whose order the pairs keep */
	osm_node_t *theirs;
	struct fabric_node *ours;
};

static int compare_pairs(const void *a, const void *b)
{
	return COMPARE(((const struct node_pair *)a)->key, ((const struct node_pair *)b)->key);
}

/* A port gets no more LIDs than OpenSM gave it, whatever it says of itself. */
static void read_address(osm_subn_t *subnet, osm_physp_t *theirs, struct fabric_port *ours)
{
	uint16_t lid = cl_ntoh16(osm_physp_get_base_lid(theirs));
	uint8_t lmc = osm_physp_get_lmc(theirs);
	const osm_port_t *owner = osm_get_port_by_lid_ho(subnet, lid);

	ours->guid = cl_ntoh64(osm_physp_get_port_guid(theirs));
	if (!owner || owner->guid != osm_physp_get_port_guid(theirs))
		return;
	ours->lid = lid;
	while (ours->lmc < lmc &&
	       osm_get_port_by_lid_ho(subnet, (uint16_t)(lid + (2U << ours->lmc) - 1)) == owner)
		ours->lmc++;
}

static struct fabric_node *add_node(struct fabric *fabric, osm_node_t *node)
{
	const ib_node_info_t *info = &node->node_info;
	enum node_type type = info->node_type == IB_NODE_TYPE_ROUTER ? NODE_ROUTER : NODE_CA;
	struct fabric_node *ours =
		fabric_add_node(fabric, node->sw ? NODE_SWITCH : type, cl_ntoh64(info->node_guid),
				(uint8_t)(node->physp_tbl_size - 1), "");

	if (ours) {
		ours->system_guid = cl_ntoh64(info->sys_guid);
		ours->device_id = cl_ntoh16(info->device_id);
	}
	return ours;
}

static void add_ports(osm_subn_t *subnet, const struct node_pair *pairs, size_t count,
		      const struct node_pair *pair, bool healthy_only)
{
	for (unsigned int number = 0; number <= pair->ours->port_count; number++) {
		osm_physp_t *port = osm_node_get_physp_ptr(pair->theirs, number);
		osm_physp_t *peer = port && number ? port->p_remote_physp : NULL;
		struct fabric_port *ours = &pair->ours->ports[number];

		if (port && (pair->theirs->sw ? number == 0 : number > 0))
			read_address(subnet, port, ours);
		if (!peer || ours->peer || peer->p_remote_physp != port || !peer->port_num)
			continue;
		if (healthy_only && pair->theirs->sw && peer->p_node->sw &&
		    !osm_link_is_healthy(port))
			continue;
		const struct node_pair key = { .key = osm_node_get_node_guid(peer->p_node) };
		const struct node_pair *far =
			bsearch(&key, pairs, count, sizeof(key), compare_pairs);

		if (far && far->theirs == peer->p_node && peer->port_num <= far->ours->port_count)
			fabric_link(ours, &far->ours->ports[peer->port_num]);
	}
}

struct fabric *routing_read_subnet(osm_subn_t *subnet, bool healthy_only)
{
	struct node_pair *pairs = calloc(cl_qmap_count(&subnet->node_guid_tbl) + 1, sizeof(*pairs));
	struct fabric *fabric = fabric_new();
	bool ok = pairs && fabric;
	size_t count = 0;
	osm_node_t *node;

	for_each_in_qmap(node, &subnet->node_guid_tbl) {
		struct fabric_node *ours = ok ? add_node(fabric, node) : NULL;

		ok = ours != NULL;
		if (!ok)
			break;
		pairs[count++] = (struct node_pair){ osm_node_get_node_guid(node), node, ours };
	}
	for (size_t i = 0; ok && i < count; i++)
		add_ports(subnet, pairs, count, &pairs[i], healthy_only);
	free(pairs);
	if (ok && fabric_finish(fabric) == 0)
		return fabric;
	fabric_unref(fabric);
	return NULL;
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
