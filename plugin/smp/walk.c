/* SPDX-License-Identifier: BSD-2-Clause */
/* A reading of the fabric, outward from our own port. */
#include "plugin/smp/walk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/ib/topology.h"
#include "plugin/guard/node_info.h"
#include "plugin/smp/port_info.h"
#include "plugin/smp/smp.h"
#include "plugin/subnet/subnet.h"

#define MAX_PORTS (UINT8_MAX + 1)

struct walked_switch {
	cl_map_item_t item;
	struct smp_target target;
	ib_node_info_t info;
	struct walked_switch *next; /* in the order of finding */
};

struct walk_progress {
	cl_qmap_t switches; /* by GUID */
	struct walked_switch *unvisited;
	struct walked_switch *last;
	uint16_t master_lid;
	bool failed;
};

/* What a visit to one switch learns. The arrays are by port number, and 0 is the switch itself. */
struct visit {
	struct plugin *plugin;
	struct walk *walk;
	struct walked_switch *sw;
	struct fabric_node *node;
	ib_switch_info_t switch_info;
	struct smp port_infos[MAX_PORTS];
	struct smp_target beyond[MAX_PORTS];
	struct fabric_port *endports[MAX_PORTS]; /* NULL where there is none to read */
	struct buf packets;
};

static void note_unread(struct walk *walk, uint64_t switch_guid, unsigned int port)
{
	if (walk->unread++)
		return;
	walk->first_unread.switch_guid = switch_guid;
	walk->first_unread.port = (uint8_t)port;
}

static void note_switch(struct walk *walk, const struct smp_target *target,
			const ib_node_info_t *info)
{
	struct walked_switch *sw;

	if (cl_qmap_get(&walk->progress->switches, info->node_guid) !=
	    cl_qmap_end(&walk->progress->switches))
		return;
	sw = arena_alloc(walk->arena, sizeof(*sw));
	walk->progress->failed |= !sw;
	if (!sw)
		return;
	sw->target = *target;
	sw->info = *info;
	cl_qmap_insert(&walk->progress->switches, info->node_guid, &sw->item);
	if (walk->progress->unvisited)
		walk->progress->last->next = sw;
	else
		walk->progress->unvisited = sw;
	walk->progress->last = sw;
}

static void ask(struct visit *visit, struct smp packet)
{
	buf_add(&visit->packets, &packet, sizeof(packet));
}

/* Returns the replies, which are valid until the next ask(); NULL when out of memory. */
static const struct smp *run(struct visit *visit)
{
	struct smp *packets = BUF_ITEMS(&visit->packets, struct smp);

	visit->walk->progress->failed |= visit->packets.failed;
	if (visit->walk->progress->failed)
		return NULL;
	smp_run(visit->plugin->smp, packets, BUF_COUNT(&visit->packets, struct smp));
	visit->packets.length = 0;
	return packets;
}

/* The route is from an earlier step, so the switch is asked who it is again. */
static bool read_switch(struct visit *visit)
{
	const struct walked_switch *sw = visit->sw;
	struct smp packets[] = { smp_get_node_info(&sw->target),
				 smp_get(&sw->target, IB_MAD_ATTR_SWITCH_INFO, 0) };

	if (smp_run(visit->plugin->smp, packets, ARRAY_SIZE(packets)) ||
	    smp_node_info(&packets[0]).node_guid != sw->info.node_guid)
		return false;
	memcpy(&visit->switch_info, packets[1].data, sizeof(visit->switch_info));
	for (unsigned int n = 0; n <= sw->info.num_ports; n++)
		visit->port_infos[n] = smp_get(&sw->target, IB_MAD_ATTR_PORT_INFO, n);
	smp_run(visit->plugin->smp, visit->port_infos, sw->info.num_ports + 1U);
	return visit->port_infos[0].ok &&
	       cl_ntoh16(visit->switch_info.enforce_cap) <= MAX_TABLE_KEYS;
}

static bool leads_on(const struct visit *visit, unsigned int n)
{
	const struct smp *reply = &visit->port_infos[n];

	return reply->ok && ib_port_info_get_port_state(smp_port_info(reply)) >= IB_LINK_ARMED;
}

/* Each HCA's port gets a node of its own, since only its GUID and its cable matter here. */
static void add_card(struct visit *visit, unsigned int n, const ib_node_info_t *info)
{
	struct fabric_node *card = fabric_add_node(
		visit->walk->fabric, info->node_type == IB_NODE_TYPE_ROUTER ? NODE_ROUTER : NODE_CA,
		cl_ntoh64(info->node_guid), 1, "");

	visit->walk->progress->failed |= !card;
	if (!card)
		return;
	visit->endports[n] = &card->ports[1];
	card->ports[1].guid = cl_ntoh64(info->port_guid);
	card->ports[1].pkey_capacity = cl_ntoh16(info->partition_cap);
	visit->node->ports[n].pkey_capacity = cl_ntoh16(visit->switch_info.enforce_cap);
	fabric_link(&visit->node->ports[n], &card->ports[1]);
}

static void find_neighbours(struct visit *visit)
{
	struct walk *walk = visit->walk;
	const struct smp *reply;

	for (unsigned int n = 1; n <= visit->node->port_count; n++) {
		visit->beyond[n] = visit->sw->target;
		if (leads_on(visit, n) && dr_path_extend(&visit->beyond[n].path, (uint8_t)n))
			visit->port_infos[n].ok = false;
		if (leads_on(visit, n))
			ask(visit, smp_get_node_info(&visit->beyond[n]));
		else if (!visit->port_infos[n].ok)
			note_unread(walk, visit->node->guid, n);
	}
	reply = run(visit);
	for (unsigned int n = 1; reply && n <= visit->node->port_count; n++) {
		ib_node_info_t info;

		if (!leads_on(visit, n))
			continue;
		info = smp_node_info(reply);
		if (!reply++->ok || node_info_fault(&info) ||
		    walk->fabric->node_count + cl_qmap_count(&walk->progress->switches) >=
			    TOPOLOGY_MAX_NODES)
			note_unread(walk, visit->node->guid, n);
		else if (info.node_type == IB_NODE_TYPE_SWITCH)
			note_switch(walk, &visit->beyond[n], &info);
		else
			add_card(visit, n, &info);
	}
}

static size_t blocks_of(const struct fabric_port *port)
{
	return port ? (port->pkey_capacity + PKEY_BLOCK_SIZE - 1U) / PKEY_BLOCK_SIZE : 0;
}

static void ask_for_table(struct visit *visit, const struct smp_target *target,
			  const struct fabric_port *port, unsigned int switch_port)
{
	for (uint32_t block = 0; block < blocks_of(port); block++)
		ask(visit, smp_get(target, IB_MAD_ATTR_P_KEY_TABLE, switch_port << 16 | block));
}

/* Takes the port's blocks from `*next`. Returns whether they all came. */
static bool take_table(struct walk *walk, const struct smp **next, const struct fabric_port *port,
		       struct pkeys *table)
{
	const struct smp *blocks = *next;
	uint16_t keys[MAX_TABLE_KEYS], count = 0;

	*next += blocks_of(port);
	for (uint16_t i = 0; port && i < port->pkey_capacity; i++) {
		const struct smp *block = &blocks[i / PKEY_BLOCK_SIZE];
		ib_net16_t entry;

		if (!block->ok)
			return false;
		memcpy(&entry, block->data + i % PKEY_BLOCK_SIZE * sizeof(entry), sizeof(entry));
		keys[i] = ib_pkey_get_base(entry) ? cl_ntoh16(entry) : 0;
		count = keys[i] ? i + 1 : count;
	}
	walk->progress->failed |=
		count && pkeys_copy(walk->arena, (struct pkeys){ keys, count }, table);
	return true;
}

static const struct smp *take_endport(struct visit *visit, unsigned int n, const struct smp *reply)
{
	struct walk *walk = visit->walk;
	struct fabric_port *endport = visit->endports[n];
	const ib_port_info_t *info = smp_port_info(reply);
	struct walked_port port = { .guid = endport->guid };
	bool whole = reply++->ok;

	whole &= take_table(walk, &reply, endport, &port.own);
	whole &= take_table(walk, &reply, endport->peer, &port.edge);
	if (!whole) {
		note_unread(walk, visit->node->guid, n);
		return reply;
	}
	port.has_edge_table = blocks_of(endport->peer);
	port.unenforced =
		port.has_edge_table && enforcement_advertised_in(&visit->switch_info) &
					       ~smp_port_info(&visit->port_infos[n])->vl_enforce;
	endport->is_sm = info->capability_mask & IB_PORT_CAP_IS_SM;
	if (endport->is_sm && cl_ntoh16(info->base_lid) == walk->progress->master_lid)
		walk->fabric->sm_guid = endport->guid;
	array_add(&walk->ports, port);
	return reply;
}

static void read_endports(struct visit *visit)
{
	const struct smp *reply;

	for (unsigned int n = 0; n <= visit->node->port_count; n++) {
		if (!visit->endports[n])
			continue;
		/* To an HCA, port 0 means the port that the packet came in by. */
		ask(visit, smp_get(&visit->beyond[n], IB_MAD_ATTR_PORT_INFO, 0));
		ask_for_table(visit, &visit->beyond[n], visit->endports[n], 0);
		ask_for_table(visit, &visit->sw->target, visit->endports[n]->peer, n);
	}
	reply = run(visit);
	for (unsigned int n = 0; reply && n <= visit->node->port_count; n++)
		if (visit->endports[n])
			reply = take_endport(visit, n, reply);
}

static void visit_switch(struct visit *visit)
{
	const ib_node_info_t *info = &visit->sw->info;
	struct walk *walk = visit->walk;

	if (!read_switch(visit)) {
		note_unread(walk, cl_ntoh64(info->node_guid), 0);
		return;
	}
	if (!walk->progress->master_lid)
		walk->progress->master_lid =
			cl_ntoh16(smp_port_info(visit->port_infos)->master_sm_base_lid);
	visit->node = fabric_add_node(walk->fabric, NODE_SWITCH, cl_ntoh64(info->node_guid),
				      info->num_ports, "");
	walk->progress->failed |= !visit->node;
	if (!visit->node)
		return;
	visit->beyond[0] = visit->sw->target;
	visit->endports[0] = &visit->node->ports[0];
	visit->endports[0]->guid = cl_ntoh64(info->port_guid);
	visit->endports[0]->pkey_capacity = cl_ntoh16(info->partition_cap);
	find_neighbours(visit);
	read_endports(visit);
}

/*
 * The first switch is the one that we run on, or the one at the end of our own cable. Every packet
 * carries the configured M_Key, which the master has given to all ports.
 */
static void find_first_switch(struct plugin *plugin, struct walk *walk)
{
	struct smp_target target = { .m_key = cl_ntoh64(plugin->osm->subn.opt.m_key) };
	struct smp packet = smp_get_node_info(&target);
	bool found = !smp_run(plugin->smp, &packet, 1);
	ib_node_info_t info = smp_node_info(&packet);

	if (found && info.node_type != IB_NODE_TYPE_SWITCH) {
		dr_path_extend(&target.path, ib_node_info_get_local_port_num(&info));
		found = !smp_run(plugin->smp, &packet, 1);
		info = smp_node_info(&packet);
		found = found && info.node_type == IB_NODE_TYPE_SWITCH && !node_info_fault(&info);
	}
	if (found && cl_ntoh16(info.partition_cap) <= MAX_TABLE_KEYS)
		note_switch(walk, &target, &info);
	else
		note_unread(walk, 0, 0);
}

static bool start(struct plugin *plugin, struct walk *walk)
{
	walk->arena = arena_new();
	walk->fabric = fabric_new();
	walk->progress = walk->arena ? arena_alloc(walk->arena, sizeof(*walk->progress)) : NULL;
	if (!walk->fabric || !walk->progress)
		return false;
	cl_qmap_init(&walk->progress->switches);
	find_first_switch(plugin, walk);
	return true;
}

static void visit_next(struct plugin *plugin, struct walk *walk)
{
	struct visit *visit = calloc(1, sizeof(*visit));

	walk->progress->failed |= !visit;
	if (!visit)
		return;
	visit->plugin = plugin;
	visit->walk = walk;
	visit->sw = walk->progress->unvisited;
	walk->progress->unvisited = visit->sw->next;
	visit_switch(visit);
	buf_free(&visit->packets);
	free(visit);
}

int walk_step(struct plugin *plugin, struct walk *walk)
{
	if (walk->fabric)
		visit_next(plugin, walk);
	else if (!start(plugin, walk))
		return -ENOMEM;
	if (walk->progress->failed || walk->ports.failed)
		return -ENOMEM;
	if (walk->progress->unvisited)
		return 1;
	return fabric_finish(walk->fabric);
}
