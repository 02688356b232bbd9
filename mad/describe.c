/* SPDX-License-Identifier: BSD-2-Clause */
/* From NodeInfo, SwitchInfo and PortInfo to the members of a fabric. */
#include "mad/describe.h"

#include "lib/ib/link_speed.h"

#define FIRST_MULTICAST_LID 0xc000

/* What the port is capable of, up to `limit`. That is coded as VLCap is, and 0 means no limit. */
static uint8_t data_lanes(const struct port_info *info, uint64_t limit)
{
	return vl_count(limit && limit < info->vl_cap ? (unsigned int)limit : info->vl_cap);
}

void discovery_assume_lanes(struct discovery *discovery, uint64_t max_op_vls)
{
	for (size_t i = 0; i < discovery->fabric->node_count; i++) {
		struct fabric_node *node = discovery->fabric->nodes[i];

		for (unsigned int n = 0; n <= node->port_count; n++) {
			const struct port_info *info =
				discovered_port_info(discovery, &node->ports[n]);

			if (info)
				node->ports[n].data_lanes = data_lanes(info, max_op_vls);
		}
	}
}

static void describe_port(const struct discovered_node *node, struct fabric_port *port)
{
	bool is_endport = port->node->type != NODE_SWITCH || !port->number;
	const struct discovered_port *found = &node->ports[port->number];
	/* A switch states its capabilities on port 0 only. */
	const struct discovered_port *agent = is_endport ? found : &node->ports[0];
	const struct port_info *info = &found->info;

	if (is_endport)
		port->pkey_capacity = node->info.pkey_capacity;
	else if (node->has_switch_info)
		port->pkey_capacity = node->switch_info.pkey_capacity;
	if (!found->answered)
		return;
	if (is_endport) {
		port->lid = info->lid < FIRST_MULTICAST_LID ? info->lid : 0;
		port->lmc = info->lmc;
		port->is_sm = info->is_sm;
	}
	if (port->peer) {
		port->lane_mbps = port_info_lane_mbps(found->info_data,
						      agent->answered ? agent->info_data : NULL);
		port->rate_mbps = port->lane_mbps * info->width;
	}
	port->mtu = info->mtu;
	/* OperationalVLs means nothing until a subnet manager has set the link up. */
	port->data_lanes =
		data_lanes(info, info->state >= PORT_STATE_ARMED ? info->operational_vls : 0);
	port->arbitration_low_entries = info->vlarb_low_entries;
	port->arbitration_high_entries = info->vlarb_high_entries;
}

static void describe_node(const struct discovered_node *found)
{
	struct fabric_node *node = found->node;

	node->system_guid = found->info.system_guid;
	node->vendor_id = found->info.vendor_id;
	node->device_id = found->info.device_id;
	for (unsigned int n = 0; n <= node->port_count; n++)
		describe_port(found, &node->ports[n]);
}

/* The local port knows which subnet manager is master; the IsSM bit shows standbys too. */
static void find_subnet_manager(struct discovery *discovery)
{
	const struct port_info *info = discovered_port_info(discovery, discovery->local);
	struct fabric *fabric = discovery->fabric;
	uint16_t lid = info ? info->master_lid : 0;

	for (size_t i = 0; lid && i < fabric->endport_count; i++)
		if (fabric->endports[i]->lid == lid)
			fabric->sm_guid = fabric->endports[i]->guid;
}

void discovery_describe(struct discovery *discovery)
{
	array_for_each(found, &discovery->nodes)
		describe_node(*found);
	find_subnet_manager(discovery);
}
