/* SPDX-License-Identifier: BSD-2-Clause */
/* A reading of the fabric, outward from our own port. */
#include "mad/walk.h"

#include "lib/ib/topology.h"
#include "mad/attributes.h"
#include "mad/pkey_table.h"

#define MAX_PORTS (UINT8_MAX + 1)

struct walked_switch {
	struct smp_target target;
	struct node_info info;
	struct walked_switch *next; /* in the order of finding */
};

struct walk_progress {
	struct walked_switch *unvisited;
	struct walked_switch *last;
	uint16_t master_lid;
	bool failed;
};

/* What a visit to one switch learns. The arrays are by port number, and 0 is the switch itself. */
struct visit {
	struct smp_channel *channel;
	struct walk *walk;
	struct walked_switch *sw;
	struct fabric_node *node;
	struct switch_info switch_info;
	struct smp port_infos[MAX_PORTS];
	struct smp_target beyond[MAX_PORTS];
	struct fabric_port *endports[MAX_PORTS]; /* NULL where there is none to read */
	struct smps packets;
};

static void note_unread(struct walk *walk, uint64_t switch_guid, unsigned int port)
{
	if (walk->unread++)
		return;
	walk->first_unread.switch_guid = switch_guid;
	walk->first_unread.port = (uint8_t)port;
}

static void note_switch(struct walk *walk, const struct smp_target *target,
			const struct node_info *info)
{
	struct walked_switch *sw;

	if (array_find(&walk->switches, &info->guid, compare_guids))
		return;
	sw = arena_alloc(walk->arena, sizeof(*sw));
	walk->progress->failed |= !sw;
	if (!sw)
		return;
	sw->target = *target;
	sw->info = *info;
	array_insert(&walk->switches, array_position(&walk->switches, &info->guid, compare_guids),
		     info->guid);
	if (walk->progress->unvisited)
		walk->progress->last->next = sw;
	else
		walk->progress->unvisited = sw;
	walk->progress->last = sw;
}

/* Returns the replies, which are valid until the next packet is added; NULL when out of memory. */
static const struct smp *run(struct visit *visit)
{
	visit->walk->progress->failed |= visit->packets.failed;
	if (visit->walk->progress->failed)
		return NULL;
	smp_run(visit->channel, visit->packets.items, visit->packets.count);
	array_reset(&visit->packets);
	return visit->packets.items;
}

/* The route is from an earlier step, so the switch is asked who it is again. */
static bool read_switch(struct visit *visit)
{
	const struct walked_switch *sw = visit->sw;
	struct smp packets[] = { smp_get(&sw->target, SMP_NODE_INFO, 0),
				 smp_get(&sw->target, SMP_SWITCH_INFO, 0) };

	if (smp_run(visit->channel, packets, ARRAY_SIZE(packets)) ||
	    node_info_decode(packets[0].data).guid != sw->info.guid)
		return false;
	visit->switch_info = switch_info_decode(packets[1].data);
	for (unsigned int n = 0; n <= sw->info.port_count; n++)
		visit->port_infos[n] = smp_get(&sw->target, SMP_PORT_INFO, n);
	smp_run(visit->channel, visit->port_infos, sw->info.port_count + 1U);
	return !visit->port_infos[0].error && visit->switch_info.pkey_capacity <= MAX_TABLE_KEYS;
}

static bool leads_on(const struct visit *visit, unsigned int n)
{
	const struct smp *reply = &visit->port_infos[n];

	return !reply->error && port_info_decode(reply->data).state >= PORT_STATE_ARMED;
}

/* Each HCA's port gets a node of its own, since only its GUID and its cable matter here. */
static void add_hca(struct visit *visit, unsigned int n, const struct node_info *info)
{
	struct fabric_node *hca =
		fabric_add_node(visit->walk->fabric, info->type, info->guid, 1, "");

	visit->walk->progress->failed |= !hca;
	if (!hca)
		return;
	visit->endports[n] = &hca->ports[1];
	hca->ports[1].guid = info->port_guid;
	hca->ports[1].pkey_capacity = info->pkey_capacity;
	visit->node->ports[n].pkey_capacity = visit->switch_info.pkey_capacity;
	fabric_link(&visit->node->ports[n], &hca->ports[1]);
}

static void find_neighbours(struct visit *visit)
{
	struct walk *walk = visit->walk;
	const struct smp *reply;

	for (unsigned int n = 1; n <= visit->node->port_count; n++) {
		visit->beyond[n] = visit->sw->target;
		if (leads_on(visit, n) && dr_path_extend(&visit->beyond[n].path, (uint8_t)n))
			visit->port_infos[n].error = -EIO;
		if (leads_on(visit, n))
			array_add(&visit->packets, smp_get(&visit->beyond[n], SMP_NODE_INFO, 0));
		else if (visit->port_infos[n].error)
			note_unread(walk, visit->node->guid, n);
	}
	reply = run(visit);
	for (unsigned int n = 1; reply && n <= visit->node->port_count; n++) {
		struct node_info info;

		if (!leads_on(visit, n))
			continue;
		info = node_info_decode(reply->data);
		if (reply++->error || node_info_fault(&info) ||
		    walk->fabric->node_count + walk->switches.count >= TOPOLOGY_MAX_NODES)
			note_unread(walk, visit->node->guid, n);
		else if (info.type == NODE_SWITCH)
			note_switch(walk, &visit->beyond[n], &info);
		else
			add_hca(visit, n, &info);
	}
}

static uint16_t capacity_of(const struct fabric_port *port)
{
	return port ? port->pkey_capacity : 0;
}

/* Takes the port's blocks from `*next`. Returns whether they all came. */
static bool take_table(struct walk *walk, const struct smp **next, const struct fabric_port *port,
		       struct pkeys *table)
{
	const struct smp *blocks = *next;
	uint16_t keys[MAX_TABLE_KEYS], count = 0;

	*next += pkey_table_blocks(capacity_of(port));
	if (pkey_table_take(blocks, capacity_of(port), keys))
		return false;
	for (uint16_t i = 0; i < capacity_of(port); i++) {
		if (pkey_base(keys[i]))
			count = i + 1;
		else
			keys[i] = 0;
	}
	walk->progress->failed |=
		count && pkeys_copy(walk->arena, (struct pkeys){ keys, count }, table);
	return true;
}

static const struct smp *take_endport(struct visit *visit, unsigned int n, const struct smp *reply)
{
	struct walk *walk = visit->walk;
	struct fabric_port *endport = visit->endports[n];
	struct port_info info = port_info_decode(reply->data);
	struct walked_port port = { .guid = endport->guid };
	bool whole = !reply++->error;

	whole &= take_table(walk, &reply, endport, &port.own);
	whole &= take_table(walk, &reply, endport->peer, &port.edge);
	if (!whole) {
		note_unread(walk, visit->node->guid, n);
		return reply;
	}
	port.has_edge_table = capacity_of(endport->peer);
	port.unenforced = port.has_edge_table &&
			  visit->switch_info.enforceable &
				  ~port_info_decode(visit->port_infos[n].data).enforced;
	endport->is_sm = info.is_sm;
	if (endport->is_sm && info.lid == walk->progress->master_lid)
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
		array_add(&visit->packets, smp_get(&visit->beyond[n], SMP_PORT_INFO, 0));
		pkey_table_ask(&visit->packets, &visit->beyond[n], 0,
			       capacity_of(visit->endports[n]));
		pkey_table_ask(&visit->packets, &visit->sw->target, (uint8_t)n,
			       capacity_of(visit->endports[n]->peer));
	}
	reply = run(visit);
	for (unsigned int n = 0; reply && n <= visit->node->port_count; n++)
		if (visit->endports[n])
			reply = take_endport(visit, n, reply);
}

static void visit_switch(struct visit *visit)
{
	const struct node_info *info = &visit->sw->info;
	struct walk *walk = visit->walk;

	if (!read_switch(visit)) {
		note_unread(walk, info->guid, 0);
		return;
	}
	if (!walk->progress->master_lid)
		walk->progress->master_lid = port_info_decode(visit->port_infos[0].data).master_lid;
	visit->node = fabric_add_node(walk->fabric, NODE_SWITCH, info->guid, info->port_count, "");
	walk->progress->failed |= !visit->node;
	if (!visit->node)
		return;
	visit->beyond[0] = visit->sw->target;
	visit->endports[0] = &visit->node->ports[0];
	visit->endports[0]->guid = info->port_guid;
	visit->endports[0]->pkey_capacity = info->pkey_capacity;
	find_neighbours(visit);
	read_endports(visit);
}

/* The first switch is the one that we run on, or the one at the end of our own cable. */
static void find_first_switch(struct walk *walk, struct smp_channel *channel, uint64_t m_key)
{
	struct smp_target target = { .m_key = m_key };
	struct smp packet = smp_get(&target, SMP_NODE_INFO, 0);
	bool found = !smp_run(channel, &packet, 1);
	struct node_info info = node_info_decode(packet.data);

	if (found && info.type != NODE_SWITCH) {
		dr_path_extend(&target.path, info.local_port);
		found = !smp_run(channel, &packet, 1);
		info = node_info_decode(packet.data);
		found = found && info.type == NODE_SWITCH && !node_info_fault(&info);
	}
	if (found && info.pkey_capacity <= MAX_TABLE_KEYS)
		note_switch(walk, &target, &info);
	else
		note_unread(walk, 0, 0);
}

static bool start(struct walk *walk, struct smp_channel *channel, uint64_t m_key)
{
	walk->arena = arena_new();
	walk->fabric = fabric_new();
	walk->progress = walk->arena ? arena_alloc(walk->arena, sizeof(*walk->progress)) : NULL;
	if (!walk->fabric || !walk->progress)
		return false;
	find_first_switch(walk, channel, m_key);
	return true;
}

static void visit_next(struct walk *walk, struct smp_channel *channel)
{
	struct visit *visit = calloc(1, sizeof(*visit));

	walk->progress->failed |= !visit;
	if (!visit)
		return;
	visit->channel = channel;
	visit->walk = walk;
	visit->sw = walk->progress->unvisited;
	walk->progress->unvisited = visit->sw->next;
	visit_switch(visit);
	array_free(&visit->packets);
	free(visit);
}

int walk_step(struct walk *walk, struct smp_channel *channel, uint64_t m_key)
{
	if (walk->fabric)
		visit_next(walk, channel);
	else if (!start(walk, channel, m_key))
		return -ENOMEM;
	if (walk->progress->failed || walk->ports.failed || walk->switches.failed)
		return -ENOMEM;
	if (walk->progress->unvisited)
		return 1;
	return fabric_finish(walk->fabric);
}
