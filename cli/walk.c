/* SPDX-License-Identifier: BSD-2-Clause */
/* Walks the fabric outward from the local port, one hop at a time. */
#include "cli/walk.h"

#include <errno.h>
#include <search.h>
#include <string.h>

#include "lib/ib/topology.h"

#define MAX_PORT_NUMBER 254
/* In PortInfo's modifier. Without it, a port need not show a speed above QDR. */
#define KNOWS_EXTENDED_SPEEDS (UINT32_C(1) << 31)

struct walker {
	struct walk *walk;
	struct smp_port *port;
	void *by_guid;        /* a tsearch() tree of struct fabric_node */
	struct buf probes;    /* of struct live_get: NodeInfo from beyond each port */
	struct buf questions; /* likewise, for the nodes and ports that the probes found */
	size_t port_count;
};

/* A NodeInfo, which may say anything. */
struct identity {
	uint64_t guid;
	uint64_t port_guid;
	enum node_type type;
	uint8_t port_count;
	uint8_t port_number;
};

struct walked_node *walked_node(const struct walk *walk, const struct fabric_node *node)
{
	return BUF_ITEMS(&walk->nodes, struct walked_node *)[node->index];
}

static struct walked_port *walked_port(const struct walk *walk, const struct fabric_port *port)
{
	return &walked_node(walk, port->node)->ports[port->number];
}

uint8_t *walked_port_info(const struct walk *walk, const struct fabric_port *port)
{
	struct walked_port *walked = walked_port(walk, port);

	return walked->answered ? walked->info : NULL;
}

bool walked_link_is_up(const struct walk *walk, const struct fabric_port *port)
{
	uint8_t *info = walked_port_info(walk, port);

	return info && mad_get_field(info, 0, IB_PORT_PHYS_STATE_F) == PHYSICAL_LINK_UP;
}

/* To whatever is cabled to a port of a switch or of the local card; with none, to the local node.
 */
static void route_beyond(const void *walk, const struct fabric_port *port, ib_dr_path_t *route)
{
	*route = port ? walked_node(walk, port->node)->route : (ib_dr_path_t){ 0 };
	if (port)
		route->p[++route->cnt] = port->number;
}

/* A card answers for the port that it is asked on, so each port is reached by its own cable. */
void walk_route_to(const void *context, const struct fabric_port *to, ib_dr_path_t *route)
{
	const struct walk *walk = context;

	if (to->node->type == NODE_SWITCH || to == walk->local)
		*route = walked_node(walk, to->node)->route;
	else
		route_beyond(walk, to->peer, route);
}

static void ask(struct buf *gets, const struct fabric_port *port, uint16_t attribute,
		uint32_t modifier)
{
	struct live_get get = { .port = port, .attribute = attribute, .modifier = modifier };

	buf_add(gets, &get, sizeof(get));
}

static struct identity identity_of(uint8_t *info)
{
	uint32_t type = mad_get_field(info, 0, IB_NODE_TYPE_F);

	return (struct identity){
		.guid = mad_get_field64(info, 0, IB_NODE_GUID_F),
		.port_guid = mad_get_field64(info, 0, IB_NODE_PORT_GUID_F),
		.type = type == NODE_SWITCH || type == NODE_ROUTER ? (enum node_type)type : NODE_CA,
		.port_count = (uint8_t)mad_get_field(info, 0, IB_NODE_NPORTS_F),
		.port_number = (uint8_t)mad_get_field(info, 0, IB_NODE_LOCAL_PORT_F),
	};
}

/* `known` is the node that has this GUID already, if any, and `from` the port that led here. */
static bool is_credible(const struct identity *said, const struct fabric_node *known,
			const struct fabric_port *from)
{
	const struct fabric_port *port;

	if (!said->port_guid || said->port_count > MAX_PORT_NUMBER ||
	    said->port_number > said->port_count ||
	    (!said->port_number && (from || said->type != NODE_SWITCH)))
		return false;
	if (!known)
		return !from || !from->peer;
	if (known->type != said->type || known->port_count != said->port_count)
		return false;
	port = &known->ports[said->port_number];
	return from && port != from && (port->peer == from || (!port->peer && !from->peer));
}

static int compare_nodes(const void *a, const void *b)
{
	return COMPARE(((const struct fabric_node *)a)->guid,
		       ((const struct fabric_node *)b)->guid);
}

static struct fabric_node *add_node(struct walker *walker, const struct identity *said,
				    struct live_get *probe)
{
	struct walk *walk = walker->walk;
	struct walked_node *walked = arena_alloc(walk->arena, sizeof(*walked));
	struct fabric_node *node =
		fabric_add_node(walk->fabric, said->type, said->guid, said->port_count, NULL);

	if (!walked || !node)
		return NULL;
	node->index = (uint32_t)BUF_COUNT(&walk->nodes, struct walked_node *);
	walked->node = node;
	walked->ports = arena_array(walk->arena, node->port_count + 1U, sizeof(*walked->ports));
	memcpy(walked->node_info, probe->data, LIVE_DATA_SIZE);
	route_beyond(walk, probe->port, &walked->route);
	buf_add(&walk->nodes, &walked, sizeof(struct walked_node *));
	if (!walked->ports || walk->nodes.failed || !tsearch(node, &walker->by_guid, compare_nodes))
		return NULL;
	walker->port_count += node->port_count;
	ask(&walker->questions, &node->ports[said->port_number], IB_ATTR_NODE_DESC, 0);
	if (node->type != NODE_SWITCH)
		return node;
	node->ports[0].guid = said->port_guid;
	ask(&walker->questions, node->ports, IB_ATTR_SWITCH_INFO, 0);
	for (unsigned int n = 0; n <= node->port_count; n++)
		ask(&walker->questions, &node->ports[n], IB_ATTR_PORT_INFO,
		    KNOWS_EXTENDED_SPEEDS | n);
	return node;
}

static int take_probe(struct walker *walker, struct live_get *probe)
{
	struct walk *walk = walker->walk;
	struct fabric_port *from = (struct fabric_port *)probe->port, *port;
	struct identity said = identity_of(probe->data);
	struct fabric_node **known =
		tfind(&(struct fabric_node){ .guid = said.guid }, &walker->by_guid, compare_nodes);
	struct fabric_node *node = known ? *known : NULL;

	if (!is_credible(&said, node, from)) {
		if (from)
			walked_port(walk, from)->disputed = true;
		return 0;
	}
	if (walk->fabric->node_count == TOPOLOGY_MAX_NODES ||
	    walker->port_count > TOPOLOGY_MAX_PORTS)
		return -E2BIG;
	node = node ? node : add_node(walker, &said, probe);
	if (!node)
		return -ENOMEM;
	port = &node->ports[said.port_number];
	if (node->type != NODE_SWITCH && !port->guid) {
		port->guid = said.port_guid;
		ask(&walker->questions, port, IB_ATTR_PORT_INFO,
		    KNOWS_EXTENDED_SPEEDS | port->number);
	}
	if (from)
		fabric_link(from, port);
	else
		walk->local = port;
	return 0;
}

/*
 * Only switches pass a packet on, and not back by the port that it came in. A cable that is known
 * from its other end is tried too, as that end may have lied.
 */
static bool leads_on(const struct walk *walk, const struct fabric_port *port)
{
	struct walked_node *walked = walked_node(walk, port->node);

	if (!port->number || !walked_link_is_up(walk, port) ||
	    walked->route.cnt + 1 >= IB_SUBNET_PATH_HOPS_MAX)
		return false;
	if (port->node->type != NODE_SWITCH)
		return port == walk->local;
	return port->number != mad_get_field(walked->node_info, 0, IB_NODE_LOCAL_PORT_F);
}

static int take_answer(struct walker *walker, const struct live_get *get)
{
	struct walk *walk = walker->walk;
	struct walked_node *walked = walked_node(walk, get->port->node);
	struct walked_port *port = &walked->ports[get->port->number];

	if (get->attribute == IB_ATTR_NODE_DESC)
		return fabric_describe_node(walk->fabric, walked->node, (const char *)get->data,
					    LIVE_DATA_SIZE);
	if (get->attribute == IB_ATTR_SWITCH_INFO) {
		memcpy(walked->switch_info, get->data, LIVE_DATA_SIZE);
		walked->has_switch_info = true;
		return 0;
	}
	memcpy(port->info, get->data, LIVE_DATA_SIZE);
	port->answered = true;
	if (leads_on(walk, get->port))
		ask(&walker->probes, get->port, IB_ATTR_NODE_INFO, 0);
	return 0;
}

/* A device from before the extended speeds may refuse the bit, and is asked again without it. */
static void ask_old_devices(struct walker *walker, struct live_get *gets, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (gets[i].error != -EPROTO || !(gets[i].modifier & KNOWS_EXTENDED_SPEEDS))
			continue;
		gets[i].modifier &= ~KNOWS_EXTENDED_SPEEDS;
		smp_port_get_all(walker->port, walk_route_to, walker->walk, &gets[i], 1, NULL);
	}
}

/* Sends the probes, and then the questions that they raise, which leave the next hop's probes. */
static int take_hop(struct walker *walker)
{
	struct live_get *gets = BUF_ITEMS(&walker->probes, struct live_get);
	size_t count = BUF_COUNT(&walker->probes, struct live_get);
	int error = 0;

	smp_port_get_all(walker->port, route_beyond, walker->walk, gets, count, NULL);
	for (size_t i = 0; !error && i < count; i++)
		error = gets[i].error ? 0 : take_probe(walker, &gets[i]);
	if (error || walker->questions.failed)
		return error ? error : -ENOMEM;
	buf_reset(&walker->probes);
	gets = BUF_ITEMS(&walker->questions, struct live_get);
	count = BUF_COUNT(&walker->questions, struct live_get);
	smp_port_get_all(walker->port, walk_route_to, walker->walk, gets, count, NULL);
	ask_old_devices(walker, gets, count);
	for (size_t i = 0; !error && i < count; i++)
		error = gets[i].error ? 0 : take_answer(walker, &gets[i]);
	buf_reset(&walker->questions);
	return error;
}

/* fabric_finish() gives each node a new index. */
static int finish(struct walk *walk)
{
	struct walked_node **nodes = BUF_ITEMS(&walk->nodes, struct walked_node *);
	int error = fabric_finish(walk->fabric);

	for (size_t i = 0; !error && i < walk->fabric->node_count; i++) {
		while (nodes[i]->node->index != i) {
			struct walked_node *moved = nodes[i];

			nodes[i] = nodes[moved->node->index];
			nodes[moved->node->index] = moved;
		}
	}
	return error;
}

static void keep_node(void *node)
{
	(void)node;
}

int walk_fabric(struct walk *walk, struct smp_port *port)
{
	struct walker walker = { .walk = walk, .port = port };
	int error;

	walk->fabric = fabric_new();
	walk->arena = arena_new();
	error = walk->fabric && walk->arena ? 0 : -ENOMEM;
	ask(&walker.probes, NULL, IB_ATTR_NODE_INFO, 0);
	while (!error && (walker.probes.length || walker.probes.failed))
		error = walker.probes.failed ? -ENOMEM : take_hop(&walker);
	tdestroy(walker.by_guid, keep_node);
	buf_free(&walker.probes);
	buf_free(&walker.questions);
	return error ? error : finish(walk);
}

void walk_free(struct walk *walk)
{
	fabric_unref(walk->fabric);
	arena_free(walk->arena);
	buf_free(&walk->nodes);
}
