/* SPDX-License-Identifier: BSD-2-Clause */
/* From OpenSM's objects to a fabric. */
#include "plugin/subnet/subnet.h"

#include <stdlib.h>
#include <string.h>

#include "lib/ib/link_speed.h"
#include "mad/attributes.h"
#include "mad/pkey_table.h"
#include "policy/units.h"

osm_physp_t *subnet_edge_port(osm_physp_t *endport)
{
	osm_physp_t *peer = endport->p_remote_physp;

	return !endport->p_node->sw && peer && peer->p_node->sw ? peer : NULL;
}

uint16_t subnet_pkey_capacity(const osm_physp_t *physp)
{
	const osm_node_t *node = physp->p_node;
	uint16_t claimed =
		cl_ntoh16(node->sw && physp->port_num ? node->sw->switch_info.enforce_cap :
							node->node_info.partition_cap);

	return claimed < MAX_TABLE_KEYS ? claimed : MAX_TABLE_KEYS;
}

uint8_t subnet_enforceable(const osm_switch_t *sw)
{
	return switch_info_decode((const uint8_t *)&sw->switch_info).enforceable;
}

struct smp_target smp_target_of(const osm_opensm_t *osm, osm_physp_t *port)
{
	osm_physp_t *port0 = port->p_node->sw ? osm_node_get_physp_ptr(port->p_node, 0) : NULL;
	const osm_physp_t *agent = port0 ? port0 : port;
	struct smp_target target = {
		.path.hop_count = agent->dr_path.hop_count,
		.m_key = cl_ntoh64(osm->subn.opt.m_key_lookup ? agent->port_info.m_key :
								osm->subn.opt.m_key),
	};

	memcpy(target.path.path, agent->dr_path.path, sizeof(target.path.path));
	return target;
}

const void *subnet_port_owner(const struct policy *policy, const osm_port_t *port)
{
	const struct inventory_port *known =
		policy ? policy_find_port(policy, cl_ntoh64(port->guid)) : NULL;

	if (known && known->tenant)
		return known->tenant;
	return known && known->host ? (const void *)known->host : port;
}

bool subnet_link_is_active(osm_physp_t *endport)
{
	const osm_physp_t *edge = subnet_edge_port(endport);

	return osm_physp_get_port_state(edge ? edge : endport) >= IB_LINK_ARMED;
}

static bool node_is_present(const osm_node_t *node)
{
	if (osm_node_get_type(node) == IB_NODE_TYPE_SWITCH)
		return node->discovery_count && node->sw && node->physp_discovered[0];
	return node->discovery_count;
}

static bool physp_is_present(const osm_physp_t *physp)
{
	return physp && node_is_present(physp->p_node) &&
	       physp->p_node->physp_discovered[physp->port_num];
}

osm_port_t *subnet_find_port(osm_opensm_t *osm, uint64_t guid)
{
	osm_port_t *port = osm_get_port_by_guid(&osm->subn, cl_hton64(guid));

	return port && port->discovery_count && physp_is_present(port->p_physp) ? port : NULL;
}

static uint8_t data_lanes(const osm_opensm_t *osm, const ib_port_info_t *info)
{

	uint8_t code = ib_port_info_get_vl_cap(info);

	if (code > osm->subn.opt.max_op_vls)
		code = osm->subn.opt.max_op_vls;
	return vl_count(code) ? vl_count(code) : 1;
}

static void describe_port(osm_opensm_t *osm, osm_physp_t *physp, struct fabric_port *port)
{
	osm_node_t *node = physp->p_node;
	const ib_port_info_t *info = &physp->port_info;
	/* A switch states its capabilities and its address on port 0 only. */
	const ib_port_info_t *agent = node->sw ? &node->physp_table[0].port_info : info;
	bool extended_speeds = agent->capability_mask & IB_PORT_CAP_HAS_EXT_SPEEDS;

	if (!physp_is_present(physp))
		return;
	port->pkey_capacity = subnet_pkey_capacity(physp);
	port->data_lanes = data_lanes(osm, info);
	port->arbitration_low_entries = info->vl_arb_low_cap;
	port->arbitration_high_entries = info->vl_arb_high_cap;
	port->mtu = mtu_from_code(ib_port_info_get_mtu_cap(info));
	if (physp->p_remote_physp)
		port->rate_mbps = rate_from_code(ib_port_info_compute_rate(info, extended_speeds));
	port->lane_mbps = port_info_lane_mbps(info, agent);
	if (agent == info) {
		port->guid = cl_ntoh64(physp->port_guid);
		port->lid = cl_ntoh16(info->base_lid);
		port->master_lid = cl_ntoh16(info->master_sm_base_lid);
		port->lmc = ib_port_info_get_lmc(info);
		port->is_sm = info->capability_mask & IB_PORT_CAP_IS_SM;
	}
}

static struct fabric_node *add_node(osm_opensm_t *osm, const struct subnet_reader *reader,
				    struct fabric *fabric, osm_node_t *source)
{
	const ib_node_info_t *info = &source->node_info;
	char description[IB_NODE_DESCRIPTION_SIZE + 1] = "";
	enum node_type type = NODE_CA;
	struct fabric_node *node;

	if (source->sw)
		type = NODE_SWITCH;
	else if (info->node_type == IB_NODE_TYPE_ROUTER)
		type = NODE_ROUTER;
	memcpy(description, source->node_desc.description, IB_NODE_DESCRIPTION_SIZE);
	node = fabric_add_node(fabric, type, cl_ntoh64(info->node_guid),
			       (uint8_t)(source->physp_tbl_size - 1), description);
	if (!node)
		return NULL;

	node->system_guid = cl_ntoh64(info->sys_guid);
	node->vendor_id = cl_ntoh32(ib_node_info_get_vendor_id(info));
	node->device_id = cl_ntoh16(info->device_id);
	for (unsigned int number = 0; number <= node->port_count; number++) {
		osm_physp_t *physp = osm_node_get_physp_ptr(source, number);

		if (physp)
			reader->describe_port(osm, physp, &node->ports[number]);
	}
	return node;
}

/* Nodes in the order of OpenSM's table, which is that of their GUIDs in network byte order. */
struct node_pair {
	osm_node_t *source;
	struct fabric_node *node;
};

static int compare_to_pair(const void *key, const void *item)
{
	const struct node_pair *pair = item;

	return COMPARE(*(const ib_net64_t *)key, pair->source->node_info.node_guid);
}

static void link_node(const struct subnet_reader *reader, const struct node_pair *pair,
		      const struct node_pair *pairs, size_t count)
{
	for (unsigned int number = 1; number <= pair->node->port_count; number++) {
		osm_physp_t *physp = osm_node_get_physp_ptr(pair->source, number);
		const osm_physp_t *peer = physp ? physp->p_remote_physp : NULL;
		struct fabric_port *port = &pair->node->ports[number];
		const struct node_pair *other;
		ib_net64_t peer_guid;

		if (port->peer || !peer || !reader->takes_cable(physp))
			continue;
		peer_guid = peer->p_node->node_info.node_guid;
		other = bsearch(&peer_guid, pairs, count, sizeof(*pairs), compare_to_pair);
		if (other && other->source == peer->p_node && peer->port_num &&
		    peer->port_num <= other->node->port_count)
			fabric_link(port, &other->node->ports[peer->port_num]);
	}
}

struct fabric *subnet_read(osm_opensm_t *osm, const struct subnet_reader *reader)
{
	struct node_pair *pairs =
		calloc(cl_qmap_count(&osm->subn.node_guid_tbl) + 1, sizeof(*pairs));
	struct fabric *fabric = fabric_new();
	osm_node_t *source;
	size_t count = 0;

	if (!pairs || !fabric)
		goto fail;
	for_each_in_qmap(source, &osm->subn.node_guid_tbl) {
		if (reader->takes_node && !reader->takes_node(source))
			continue;
		pairs[count] = (struct node_pair){ source, add_node(osm, reader, fabric, source) };
		if (!pairs[count++].node)
			goto fail;
	}
	for (size_t i = 0; i < count; i++)
		link_node(reader, &pairs[i], pairs, count);
	fabric->sm_guid = cl_ntoh64(osm->subn.sm_port_guid);
	if (fabric_finish(fabric))
		goto fail;
	free(pairs);
	return fabric;

fail:
	free(pairs);
	fabric_unref(fabric);
	return NULL;
}

static bool cable_is_present(osm_physp_t *end)
{
	return physp_is_present(end) && physp_is_present(end->p_remote_physp);
}

struct fabric *subnet_fabric(osm_opensm_t *osm)
{
	return subnet_read(
		osm, &(struct subnet_reader){ node_is_present, cable_is_present, describe_port });
}
