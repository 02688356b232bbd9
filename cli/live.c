/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes a fabric of what a walk found, and keeps its routes for further Gets. */
#include "cli/live.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/walk.h"
#include "lib/ib/link_speed.h"
#include "lib/ib/topology.h"

#define STATE_ARMED 3

struct live {
	struct smp_port port;
	struct walk walk;
};

struct fabric *live_fabric(const struct live *live)
{
	return live->walk.fabric;
}

uint8_t *live_port_info(const struct live *live, const struct fabric_port *port)
{
	return walked_port_info(&live->walk, port);
}

uint8_t *live_switch_info(const struct live *live, const struct fabric_node *node)
{
	struct walked_node *walked = walked_node(&live->walk, node);

	return walked->has_switch_info ? walked->switch_info : NULL;
}

bool live_port_is_blind(const struct live *live, const struct fabric_port *switch_port)
{
	const struct walked_port *walked =
		&walked_node(&live->walk, switch_port->node)->ports[switch_port->number];
	bool up = walked_link_is_up(&live->walk, switch_port);

	/* A link that is down here cannot be the one that something else claims to be on. */
	if (switch_port->peer)
		return walked->disputed || (walked->answered && !up);
	return !walked->answered || up;
}

static uint32_t link_width(uint8_t *info)
{
	static const uint8_t lanes[] = { [1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2 };
	uint32_t width = mad_get_field(info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F);

	return width < ARRAY_SIZE(lanes) ? lanes[width] : 0;
}

/* What the port is capable of, up to `limit`. That is coded as VLCap is, and 0 means none. */
static uint8_t data_lanes(uint8_t *info, uint64_t limit)
{
	static const uint8_t lanes[] = { [1] = 1, [2] = 2, [3] = 4, [4] = 8, [5] = 15, [15] = 0 };
	uint32_t code = mad_get_field(info, 0, IB_PORT_VL_CAP_F);

	return lanes[limit && limit < code ? limit : code];
}

void live_assume_lanes(struct live *live, uint64_t max_op_vls)
{
	for (size_t i = 0; i < live_fabric(live)->node_count; i++) {
		struct fabric_node *node = live_fabric(live)->nodes[i];

		for (unsigned int n = 0; n <= node->port_count; n++) {
			uint8_t *info = live_port_info(live, &node->ports[n]);

			if (info)
				node->ports[n].data_lanes = data_lanes(info, max_op_vls);
		}
	}
}

static void copy_port(const struct live *live, struct fabric_port *port)
{
	const struct fabric_node *node = port->node;
	bool is_endport = node->type != NODE_SWITCH || !port->number;
	uint8_t *info = live_port_info(live, port);
	uint8_t *end_info = is_endport ? info : live_port_info(live, &node->ports[0]);
	uint8_t *switch_info = is_endport ? NULL : live_switch_info(live, node);
	uint32_t capabilities = end_info ? mad_get_field(end_info, 0, IB_PORT_CAPMASK_F) : 0;
	uint32_t mtu;

	if (is_endport)
		port->pkey_capacity = mad_get_field(walked_node(&live->walk, node)->node_info, 0,
						    IB_NODE_PARTITION_CAP_F);
	else if (switch_info)
		port->pkey_capacity = mad_get_field(switch_info, 0, IB_SW_PARTITION_ENFORCE_CAP_F);
	if (!info)
		return;
	if (is_endport) {
		port->lid = mad_get_field(info, 0, IB_PORT_LID_F);
		port->lid = port->lid > IB_MAX_UCAST_LID ? 0 : port->lid;
		port->lmc = mad_get_field(info, 0, IB_PORT_LMC_F);
		port->is_sm = capabilities & CAPABILITY_IS_SM;
	}
	if (port->peer) {
		port->lane_mbps = port_info_lane_mbps(info, end_info);
		port->rate_mbps = port->lane_mbps * link_width(info);
	}
	mtu = mad_get_field(info, 0, IB_PORT_MTU_CAP_F);
	port->mtu = mtu >= 1 && mtu <= 5 ? 128U << mtu : 0;
	/* OperationalVLs means nothing until a subnet manager has set the link up. */
	port->data_lanes = data_lanes(info, mad_get_field(info, 0, IB_PORT_STATE_F) >= STATE_ARMED ?
						    mad_get_field(info, 0, IB_PORT_OPER_VLS_F) :
						    0);
	port->arbitration_low_entries = mad_get_field(info, 0, IB_PORT_VL_ARBITRATION_LOW_CAP_F);
	port->arbitration_high_entries = mad_get_field(info, 0, IB_PORT_VL_ARBITRATION_HIGH_CAP_F);
}

static void copy_node(const struct live *live, struct fabric_node *node)
{
	uint8_t *info = walked_node(&live->walk, node)->node_info;

	node->system_guid = mad_get_field64(info, 0, IB_NODE_SYSTEM_GUID_F);
	node->vendor_id = mad_get_field(info, 0, IB_NODE_VENDORID_F);
	node->device_id = mad_get_field(info, 0, IB_NODE_DEVID_F);
	for (unsigned int n = 0; n <= node->port_count; n++)
		copy_port(live, &node->ports[n]);
}

/* The local port knows which subnet manager is master; the IsSM bit shows standbys too. */
static void find_subnet_manager(const struct live *live)
{
	struct fabric *fabric = live_fabric(live);
	uint8_t *info = live_port_info(live, live->walk.local);
	uint32_t lid = info ? mad_get_field(info, 0, IB_PORT_SMLID_F) : 0;

	for (size_t i = 0; lid && i < fabric->endport_count; i++)
		if (fabric->endports[i]->lid == lid)
			fabric->sm_guid = fabric->endports[i]->guid;
}

static bool discover(struct cli *cli, struct live *live)
{
	struct smp_port *port = &live->port;
	const struct fabric_port *local;
	int error;

	cli_progress("discovering the fabric", 0, 1);
	error = walk_fabric(&live->walk, port);
	cli_progress("discovering the fabric", 1, 1);
	local = live->walk.local;
	if (error == -E2BIG) {
		cli_fail(cli,
			 "the fabric seems to have over %d nodes or %d ports, which is past the "
			 "limit; "
			 "look with ibnetdiscover for a device that invents them",
			 TOPOLOGY_MAX_NODES, TOPOLOGY_MAX_PORTS);
		return false;
	}
	if (error)
		return !diag_no_memory(&cli->diags);
	/* The local card alone would pass for a whole fabric on which nothing is wrong. */
	if (!local || (local->node->type != NODE_SWITCH && !local->peer)) {
		cli_fail(cli,
			 "the fabric does not answer on %s:%d; if it is protected by an M_Key, "
			 "give the master's opensm.conf with --m-key-file, or to `activate` with "
			 "--keys-from",
			 port->ca_name, port->number);
		return false;
	}
	for (size_t i = 0; i < live_fabric(live)->node_count; i++)
		copy_node(live, live_fabric(live)->nodes[i]);
	find_subnet_manager(live);
	return true;
}

static bool find_m_keys(struct cli *cli, const char *key_file, const struct opensm_files *files,
			struct smp_port *port)
{
	struct opensm_program program;
	struct opensm_files found;

	if (key_file)
		return m_keys_from_file(&port->m_keys, key_file, &cli->diags);
	if (!files) {
		/* With no OpenSM here, a copy of the master's file may be in the usual place. */
		opensm_program_find(NULL, &program);
		opensm_unit_files("", &program, port->guid, &found);
		opensm_files_from_environment(&found);
	}
	return m_keys_from_opensm(&port->m_keys, files ? files : &found, &cli->diags);
}

struct live *live_open(struct cli *cli, const struct live_options *options)
{
	static const struct live_options defaults;

	return live_open_for(cli, options ? options : &defaults, NULL);
}

struct live *live_open_for(struct cli *cli, const struct live_options *options,
			   const struct opensm_files *files)
{
	struct live *live = calloc(1, sizeof(*live));

	if (!live) {
		diag_no_memory(&cli->diags);
		return NULL;
	}
	if (smp_port_find(cli, options->device, &live->port) &&
	    find_m_keys(cli, options->m_key_file, files, &live->port) &&
	    smp_port_open(cli, &live->port) && discover(cli, live))
		return live;
	live_close(live);
	return NULL;
}

void live_close(struct live *live)
{
	if (!live)
		return;
	smp_port_close(&live->port);
	walk_free(&live->walk);
	free(live);
}

void live_get_all(struct live *live, struct live_get *gets, size_t count, const char *what)
{
	smp_port_get_all(&live->port, walk_route_to, &live->walk, gets, count, what);
}
