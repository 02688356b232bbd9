/* SPDX-License-Identifier: BSD-2-Clause */
/* Discovers the fabric with libibnetdisc, and keeps the routes that it found. */
#include "cli/live.h"

#include <errno.h>
#include <infiniband/ibnetdisc.h>
#include <stdlib.h>
#include <string.h>

#include "cli/smp_port.h"

#define CAPABILITY_IS_SM 0x0002
#define CAPABILITY_EXTENDED_SPEEDS 0x4000

struct live {
	struct smp_port port;
	ibnd_fabric_t *found;
	struct fabric *fabric;
	ibnd_node_t **sources; /* by node index */
};

struct fabric *live_fabric(const struct live *live)
{
	return live->fabric;
}

/* libibnetdisc leaves zeros where a device did not answer; no real port has state 0. */
static uint8_t *answered_info(ibnd_port_t *port)
{
	return port && mad_get_field(port->info, 0, IB_PORT_STATE_F) ? port->info : NULL;
}

uint8_t *live_port_info(const struct live *live, const struct fabric_port *port)
{
	return answered_info(live->sources[port->node->index]->ports[port->number]);
}

uint8_t *live_switch_info(const struct live *live, const struct fabric_node *node)
{
	static const uint8_t nothing[LIVE_DATA_SIZE];
	uint8_t *info = live->sources[node->index]->switchinfo;

	return memcmp(info, nothing, sizeof(nothing)) != 0 ? info : NULL;
}

bool live_port_is_blind(const struct live *live, const struct fabric_port *switch_port)
{
	uint8_t *info = live_port_info(live, switch_port);

	return !switch_port->peer &&
	       (!info || mad_get_field(info, 0, IB_PORT_PHYS_STATE_F) == PHYSICAL_LINK_UP);
}

static uint32_t link_rate(uint8_t *info, bool extended_speeds)
{
	static const uint8_t lanes[] = { [1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2 };
	static const uint32_t basic[] = { [1] = 2500, [2] = 5000, [4] = 10000, [15] = 0 };
	static const uint32_t extended[] = {
		[1] = 14000, [2] = 25000, [4] = 50000, [8] = 100000, [15] = 0
	};
	uint32_t width = mad_get_field(info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F);
	uint32_t speed = extended[mad_get_field(info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F)];

	if (!extended_speeds || !speed)
		speed = basic[mad_get_field(info, 0, IB_PORT_LINK_SPEED_ACTIVE_F)];
	return width < ARRAY_SIZE(lanes) ? lanes[width] * speed : 0;
}

static void copy_port(const struct live *live, struct fabric_port *port)
{
	static const uint8_t lanes[] = { [1] = 1, [2] = 2, [3] = 4, [4] = 8, [5] = 15, [15] = 0 };
	const struct fabric_node *node = port->node;
	bool is_endport = node->type != NODE_SWITCH || !port->number;
	uint8_t *info = live_port_info(live, port);
	uint8_t *end_info = is_endport ? info : live_port_info(live, &node->ports[0]);
	uint8_t *switch_info = is_endport ? NULL : live_switch_info(live, node);
	uint32_t capabilities = end_info ? mad_get_field(end_info, 0, IB_PORT_CAPMASK_F) : 0;
	uint32_t mtu;

	if (is_endport)
		port->pkey_capacity =
			mad_get_field(live->sources[node->index]->info, 0, IB_NODE_PARTITION_CAP_F);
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
	if (port->peer)
		port->rate_mbps = link_rate(info, capabilities & CAPABILITY_EXTENDED_SPEEDS);
	mtu = mad_get_field(info, 0, IB_PORT_MTU_CAP_F);
	port->mtu = mtu >= 1 && mtu <= 5 ? 128U << mtu : 0;
	port->data_lanes = lanes[mad_get_field(info, 0, IB_PORT_VL_CAP_F)];
	port->arbitration_low_entries = mad_get_field(info, 0, IB_PORT_VL_ARBITRATION_LOW_CAP_F);
	port->arbitration_high_entries = mad_get_field(info, 0, IB_PORT_VL_ARBITRATION_HIGH_CAP_F);
}

static bool copy_node(struct fabric *fabric, ibnd_node_t *source)
{
	bool known_type = source->type == NODE_SWITCH || source->type == NODE_ROUTER;
	char description[LIVE_DATA_SIZE + 1] = { 0 };
	struct fabric_node *node;

	memcpy(description, source->nodedesc, LIVE_DATA_SIZE);
	node = fabric_add_node(fabric, known_type ? (enum node_type)source->type : NODE_CA,
			       source->guid, (uint8_t)source->numports, description);
	if (!node)
		return false;
	node->system_guid = mad_get_field64(source->info, 0, IB_NODE_SYSTEM_GUID_F);
	node->vendor_id = mad_get_field(source->info, 0, IB_NODE_VENDORID_F);
	node->device_id = mad_get_field(source->info, 0, IB_NODE_DEVID_F);
	for (int n = 0; n <= (node->type == NODE_SWITCH ? 0 : source->numports); n++)
		if (source->ports[n])
			node->ports[n].guid = source->ports[n]->guid;
	return true;
}

static struct fabric_port *copy_of(const struct live *live, const ibnd_port_t *source)
{
	return &fabric_find_node(live->fabric, source->node->guid)->ports[source->portnum];
}

/* The local port knows which subnet manager is master; the IsSM bit shows standbys too. */
static void find_subnet_manager(struct live *live)
{
	const ibnd_node_t *local = live->found->from_node;
	uint8_t *info = answered_info(
		local->ports[local->type == NODE_SWITCH ? 0 : live->found->from_portnum]);
	uint32_t lid = info ? mad_get_field(info, 0, IB_PORT_SMLID_F) : 0;

	for (size_t i = 0; lid && i < live->fabric->endport_count; i++)
		if (live->fabric->endports[i]->lid == lid)
			live->fabric->sm_guid = live->fabric->endports[i]->guid;
}

static bool copy_fabric(struct live *live)
{
	struct fabric *fabric = live->fabric = fabric_new();
	ibnd_node_t *source;

	for (source = live->found->nodes; source; source = source->next)
		if (!fabric || !copy_node(fabric, source))
			return false;
	/* Once so that nodes can be looked up, and again when the cables are in. */
	if (!fabric || fabric_finish(fabric))
		return false;
	live->sources = calloc(fabric->node_count, sizeof(ibnd_node_t *));
	if (!live->sources)
		return false;
	for (source = live->found->nodes; source; source = source->next) {
		struct fabric_node *node = fabric_find_node(fabric, source->guid);

		live->sources[node->index] = source;
		for (int n = 0; n <= source->numports; n++) {
			if (source->ports[n] && source->ports[n]->remoteport)
				fabric_link(&node->ports[n],
					    copy_of(live, source->ports[n]->remoteport));
			copy_port(live, &node->ports[n]);
		}
	}
	if (fabric_finish(fabric))
		return false;
	find_subnet_manager(live);
	return true;
}

static bool open_port(struct cli *cli, struct smp_port *port)
{
	if (!smp_port_open(port))
		return true;
	cli_fail(cli,
		 "cannot send management packets from %s:%d; run as root, and load the "
		 "ib_umad module",
		 port->ca_name, port->number);
	return false;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): LeakSanitizer's own */
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* libibnetdisc loses a few bytes for each port, which must not hide leaks of our own. */
static ibnd_fabric_t *run_discovery(struct smp_port *port, ibnd_config_t *config)
{
	ibnd_fabric_t *found;

	if (__lsan_disable)
		__lsan_disable();
	found = ibnd_discover_fabric(port->ca_name, port->number, NULL, config);
	if (__lsan_enable)
		__lsan_enable();
	return found;
}

static bool discover(struct cli *cli, struct live *live)
{
	struct smp_port *port = &live->port;
	ibnd_config_t config = { .max_smps = SMP_WINDOW,
				 .timeout_ms = SMP_TIMEOUT_MS,
				 .retries = SMP_RETRIES,
				 .mkey = port->m_key };

	/* Tried first for the sake of the message. ibsim lets a process open its port only once. */
	if (!open_port(cli, port))
		return false;
	smp_port_close(port);
	cli_progress("discovering the fabric", 0, 1);
	live->found = run_discovery(port, &config);
	cli_progress("discovering the fabric", 1, 1);
	if (!live->found || !live->found->from_node) {
		cli_fail(cli,
			 "the fabric does not answer on %s:%d; if it is protected by an M_Key, "
			 "give that with --m-key-file",
			 port->ca_name, port->number);
		return false;
	}
	if (!copy_fabric(live))
		return !diag_no_memory(&cli->diags);
	return open_port(cli, port);
}

struct live *live_open(struct cli *cli, const struct live_options *options)
{
	static const struct live_options defaults;
	struct live *live = calloc(1, sizeof(*live));

	if (!live) {
		diag_no_memory(&cli->diags);
		return NULL;
	}
	if (smp_port_find(cli, options ? options : &defaults, &live->port) && discover(cli, live))
		return live;
	live_close(live);
	return NULL;
}

void live_close(struct live *live)
{
	if (!live)
		return;
	smp_port_close(&live->port);
	ibnd_destroy_fabric(live->found);
	fabric_unref(live->fabric);
	free(live->sources);
	free(live);
}

/* A card answers for the port that it is asked on, so each port is reached by its own cable. */
static void find_route(const void *context, const struct fabric_port *to, ib_dr_path_t *route)
{
	const struct live *live = context;
	const ibnd_node_t *source = live->sources[to->node->index];
	const struct fabric_port *edge = fabric_edge_port(to);
	bool local = source == live->found->from_node && to->number == live->found->from_portnum;

	if (!edge || local) {
		*route = source->path_portid.drpath;
		return;
	}
	*route = live->sources[edge->node->index]->path_portid.drpath;
	if (route->cnt + 1 < IB_SUBNET_PATH_HOPS_MAX)
		route->p[++route->cnt] = edge->number;
}

void live_get_all(struct live *live, struct live_get *gets, size_t count, const char *what)
{
	smp_port_get_all(&live->port, find_route, live, gets, count, what);
}
