/* SPDX-License-Identifier: BSD-2-Clause */
/* Goes outward from the local port, one hop at a time. */
#include "mad/discovery.h"

#include <search.h>

#include "lib/ib/topology.h"

struct explorer {
	struct discovery *discovery;
	struct smp_channel *channel;
	m_key_fn *m_key;
	const void *m_key_context;
	void *by_guid;         /* a tsearch() tree of struct fabric_node */
	struct smps probes;    /* for the NodeInfo beyond each port; the first has no port */
	struct smps questions; /* about the nodes and ports that the probes found */
	size_t port_count;
};

const struct port_info *discovered_port_info(const struct discovery *discovery,
					     const struct fabric_port *port)
{
	const struct discovered_port *found = discovered_port(discovery, port);

	return found->answered ? &found->info : NULL;
}

const struct switch_info *discovered_switch_info(const struct discovery *discovery,
						 const struct fabric_node *node)
{
	const struct discovered_node *found = discovered_node(discovery, node);

	return found->has_switch_info ? &found->switch_info : NULL;
}

static bool link_is_up(const struct discovered_port *port)
{
	return port->answered && port->info.physical_state == PHYSICAL_LINK_UP;
}

bool discovered_port_is_blind(const struct discovery *discovery,
			      const struct fabric_port *switch_port)
{
	const struct discovered_port *found = discovered_port(discovery, switch_port);

	/* A link that is down here cannot be the one that something else claims to be on. */
	if (switch_port->peer)
		return found->disputed || (found->answered && !link_is_up(found));
	return !found->answered || link_is_up(found);
}

const struct smp_target *discovered_target(const struct discovery *discovery,
					   const struct fabric_port *port)
{
	const struct smp_target *own = discovered_port(discovery, port)->target;

	return own ? own : discovered_node(discovery, port->node)->target;
}

struct smp discovery_get(const struct discovery *discovery, const struct fabric_port *port,
			 enum smp_attribute attribute, uint32_t modifier)
{
	struct smp packet = smp_get(discovered_target(discovery, port), attribute, modifier);

	packet.port = port;
	return packet;
}

static void ask(struct explorer *explorer, const struct fabric_port *port,
		enum smp_attribute attribute, uint32_t modifier)
{
	array_add(&explorer->questions,
		  discovery_get(explorer->discovery, port, attribute, modifier));
}

/* Asks who is cabled to a port of a switch or of the local HCA; with no port, who we are. */
static int add_probe(struct explorer *explorer, const struct fabric_port *from)
{
	struct discovery *discovery = explorer->discovery;
	struct smp_target *target = arena_alloc(discovery->arena, sizeof(*target));
	struct smp probe = smp_get(target, SMP_NODE_INFO, 0);

	if (!target)
		return -ENOMEM;
	if (from) {
		target->path = discovered_node(discovery, from->node)->target->path;
		if (dr_path_extend(&target->path, from->number))
			return 0;
	}
	target->m_key = explorer->m_key(explorer->m_key_context, &target->path);
	probe.port = from;
	return array_add(&explorer->probes, probe) ? 0 : -ENOMEM;
}

/* `known` is the node that has this GUID already, if any, and `from` the port that led here. */
static bool is_credible(const struct node_info *said, const struct fabric_node *known,
			const struct fabric_port *from)
{
	const struct fabric_port *port;

	if (!said->port_guid || !node_info_has_local_port(said) ||
	    (!said->local_port && (from || said->type != NODE_SWITCH)))
		return false;
	if (!known)
		return !from || !from->peer;
	if (known->type != said->type || known->port_count != said->port_count)
		return false;
	port = &known->ports[said->local_port];
	return from && port != from && (port->peer == from || (!port->peer && !from->peer));
}

static int compare_nodes(const void *a, const void *b)
{
	return COMPARE(((const struct fabric_node *)a)->guid,
		       ((const struct fabric_node *)b)->guid);
}

static struct fabric_node *add_node(struct explorer *explorer, const struct node_info *said,
				    const struct smp *probe)
{
	struct discovery *discovery = explorer->discovery;
	struct discovered_node *found = arena_alloc(discovery->arena, sizeof(*found));
	struct fabric_node *node =
		fabric_add_node(discovery->fabric, said->type, said->guid, said->port_count, NULL);

	if (!found || !node)
		return NULL;
	node->index = (uint32_t)discovery->nodes.count;
	found->node = node;
	found->ports = arena_array(discovery->arena, node->port_count + 1U, sizeof(*found->ports));
	found->info = *said;
	found->target = probe->target;
	array_add(&discovery->nodes, found);
	if (!found->ports || discovery->nodes.failed ||
	    !tsearch(node, &explorer->by_guid, compare_nodes))
		return NULL;
	explorer->port_count += node->port_count;
	ask(explorer, &node->ports[said->local_port], SMP_NODE_DESCRIPTION, 0);
	if (node->type != NODE_SWITCH)
		return node;
	node->ports[0].guid = said->port_guid;
	ask(explorer, node->ports, SMP_SWITCH_INFO, 0);
	for (unsigned int n = 0; n <= node->port_count; n++)
		ask(explorer, &node->ports[n], SMP_PORT_INFO, KNOWS_EXTENDED_SPEEDS | n);
	return node;
}

static int take_probe(struct explorer *explorer, const struct smp *probe)
{
	struct discovery *discovery = explorer->discovery;
	struct fabric_port *from = (struct fabric_port *)probe->port, *port;
	struct node_info said = node_info_decode(probe->data);
	struct fabric_node **known = tfind(&(struct fabric_node){ .guid = said.guid },
					   &explorer->by_guid, compare_nodes);
	struct fabric_node *node = known ? *known : NULL;

	if (!is_credible(&said, node, from)) {
		if (from)
			discovered_port(discovery, from)->disputed = true;
		return 0;
	}
	if (discovery->fabric->node_count == TOPOLOGY_MAX_NODES ||
	    explorer->port_count > TOPOLOGY_MAX_PORTS)
		return -E2BIG;
	node = node ? node : add_node(explorer, &said, probe);
	if (!node)
		return -ENOMEM;
	port = &node->ports[said.local_port];
	if (node->type != NODE_SWITCH && !port->guid) {
		port->guid = said.port_guid;
		discovered_port(discovery, port)->target = probe->target;
		ask(explorer, port, SMP_PORT_INFO, KNOWS_EXTENDED_SPEEDS | port->number);
	}
	if (from)
		fabric_link(from, port);
	else
		discovery->local = port;
	return 0;
}

/*
 * Only switches pass a packet on, and not back by the port that it came in. A cable that is known
 * from its other end is tried too, as that end may have lied.
 */
static bool leads_on(const struct discovery *discovery, const struct fabric_port *port)
{
	if (!port->number || !link_is_up(discovered_port(discovery, port)))
		return false;
	if (port->node->type != NODE_SWITCH)
		return port == discovery->local;
	return port->number != discovered_node(discovery, port->node)->info.local_port;
}

static int take_answer(struct explorer *explorer, const struct smp *get)
{
	struct discovery *discovery = explorer->discovery;
	struct discovered_node *found = discovered_node(discovery, get->port->node);
	struct discovered_port *port = &found->ports[get->port->number];

	if (get->attribute == SMP_NODE_DESCRIPTION)
		return fabric_describe_node(discovery->fabric, found->node, (const char *)get->data,
					    SMP_DATA_SIZE);
	if (get->attribute == SMP_SWITCH_INFO) {
		found->switch_info = switch_info_decode(get->data);
		found->has_switch_info = true;
		return 0;
	}
	port->info = port_info_decode(get->data);
	memcpy(port->info_data, get->data, SMP_DATA_SIZE);
	port->answered = true;
	return leads_on(discovery, get->port) ? add_probe(explorer, get->port) : 0;
}

/* A device from before the extended speeds may refuse the bit, and is asked again without it. */
static void ask_old_devices(struct explorer *explorer)
{
	array_for_each(get, &explorer->questions) {
		if (get->error != -EPROTO || !(get->modifier & KNOWS_EXTENDED_SPEEDS))
			continue;
		get->modifier &= ~KNOWS_EXTENDED_SPEEDS;
		smp_run(explorer->channel, get, 1);
	}
}

/* Sends the probes, and then the questions that they raise, which leave the next hop's probes. */
static int take_hop(struct explorer *explorer)
{
	struct smps *probes = &explorer->probes, *questions = &explorer->questions;
	int error = 0;

	smp_run(explorer->channel, probes->items, probes->count);
	array_for_each(probe, probes)
		if (!error && !probe->error)
			error = take_probe(explorer, probe);
	if (error || questions->failed)
		return error ? error : -ENOMEM;
	array_reset(probes);
	smp_run(explorer->channel, questions->items, questions->count);
	ask_old_devices(explorer);
	array_for_each(question, questions)
		if (!error && !question->error)
			error = take_answer(explorer, question);
	array_reset(questions);
	return error;
}

/* fabric_finish() gives each node a new index. */
static int finish(struct discovery *discovery)
{
	struct discovered_node **nodes = discovery->nodes.items;
	int error = fabric_finish(discovery->fabric);

	for (size_t i = 0; !error && i < discovery->fabric->node_count; i++) {
		while (nodes[i]->node->index != i) {
			struct discovered_node *moved = nodes[i];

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

int discovery_run(struct discovery *discovery, struct smp_channel *channel, m_key_fn *m_key,
		  const void *context)
{
	struct explorer explorer = {
		.discovery = discovery, .channel = channel, .m_key = m_key, .m_key_context = context
	};
	int error;

	discovery->fabric = fabric_new();
	discovery->arena = arena_new();
	error = discovery->fabric && discovery->arena ? add_probe(&explorer, NULL) : -ENOMEM;
	while (!error && explorer.probes.count)
		error = take_hop(&explorer);
	tdestroy(explorer.by_guid, keep_node);
	array_free(&explorer.probes);
	array_free(&explorer.questions);
	return error ? error : finish(discovery);
}

void discovery_free(struct discovery *discovery)
{
	fabric_unref(discovery->fabric);
	arena_free(discovery->arena);
	array_free(&discovery->nodes);
}
