/* SPDX-License-Identifier: BSD-2-Clause */
/* The fabric graph: building, indexing and lookups. */
#include "lib/ib/fabric.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/arena.h"
#include "lib/base/keyed.h"

#define AGGREGATION_NODE_DEVICE 0xcf09

struct owned_fabric {
	struct fabric fabric; /* first, so that the two pointers convert */
	struct arena *arena;
	struct ARRAY_OF(struct fabric_node *) nodes;
	atomic_uint references;
};

static struct owned_fabric *owner(struct fabric *fabric)
{
	return (struct owned_fabric *)fabric;
}

struct fabric *fabric_new(void)
{
	struct arena *arena;
	struct owned_fabric *owned = arena_new_object(sizeof(*owned), &arena);

	if (!owned)
		return NULL;
	owned->arena = arena;
	atomic_init(&owned->references, 1);
	return &owned->fabric;
}

struct fabric *fabric_ref(struct fabric *fabric)
{
	if (fabric)
		atomic_fetch_add(&owner(fabric)->references, 1);
	return fabric;
}

void fabric_unref(struct fabric *fabric)
{
	struct owned_fabric *owned = owner(fabric);

	if (!fabric || atomic_fetch_sub(&owned->references, 1) != 1)
		return;
	array_free(&owned->nodes);
	arena_free(owned->arena);
}

static void assume_port(struct fabric_node *node, uint8_t number)
{
	struct fabric_port *port = &node->ports[number];

	port->node = node;
	port->number = number;
	port->data_lanes = ASSUMED_DATA_LANES;
	port->arbitration_low_entries = ASSUMED_ARBITRATION_ENTRIES;
	port->arbitration_high_entries = ASSUMED_ARBITRATION_ENTRIES;
	if (node->type != NODE_SWITCH) {
		port->pkey_capacity = ASSUMED_CA_PKEYS;
	} else if (number) {
		port->pkey_capacity = ASSUMED_SWITCH_PORT_PKEYS;
	} else {
		port->pkey_capacity = ASSUMED_SWITCH_PORT0_PKEYS;
		port->guid = node->guid;
	}
}

struct fabric_node *fabric_add_node(struct fabric *fabric, enum node_type type, uint64_t guid,
				    uint8_t port_count, const char *description)
{
	struct owned_fabric *owned = owner(fabric);
	struct fabric_node *node = arena_alloc(owned->arena, sizeof(*node));

	if (!node)
		return NULL;
	node->ports = arena_array(owned->arena, port_count + 1U, sizeof(*node->ports));
	node->description = arena_strdup(owned->arena, description ? description : "");
	if (!node->ports || !node->description)
		return NULL;
	node->type = type;
	node->guid = guid;
	node->port_count = port_count;
	for (unsigned int number = 0; number <= port_count; number++)
		assume_port(node, (uint8_t)number);

	if (!array_add(&owned->nodes, node))
		return NULL;
	fabric->nodes = owned->nodes.items;
	fabric->node_count++;
	return node;
}

int fabric_describe_node(struct fabric *fabric, struct fabric_node *node, const char *text,
			 size_t length)
{
	const char *copy = arena_strndup(owner(fabric)->arena, text, length);

	if (!copy)
		return -ENOMEM;
	node->description = copy;
	return 0;
}

void fabric_link(struct fabric_port *a, struct fabric_port *b)
{
	a->peer = b;
	b->peer = a;
}

static bool sort_nodes(struct fabric *fabric, struct keyed_list *order)
{
	for (size_t i = 0; i < fabric->node_count; i++)
		array_add(order,
			  (struct keyed){ fabric->nodes[i]->guid, .item = fabric->nodes[i] });
	if (!keyed_sort(order))
		return false;
	for (size_t i = 0; i < order->count; i++) {
		fabric->nodes[i] = (struct fabric_node *)order->items[i].item;
		fabric->nodes[i]->index = (uint32_t)i;
	}
	return true;
}

static void add_endports(const struct fabric_node *node, struct keyed_list *order)
{
	bool is_switch = node->type == NODE_SWITCH;
	unsigned int last = is_switch ? 0 : node->port_count;

	for (unsigned int number = is_switch ? 0 : 1; number <= last; number++) {
		const struct fabric_port *port = &node->ports[number];

		if (port->guid && (is_switch || port->peer))
			array_add(order, (struct keyed){ port->guid, .item = port });
	}
}

static bool list_endports(struct fabric *fabric, struct keyed_list *order)
{
	array_reset(order);
	for (size_t i = 0; i < fabric->node_count; i++)
		add_endports(fabric->nodes[i], order);
	fabric->endports =
		arena_array(owner(fabric)->arena, order->count, sizeof(struct fabric_port *));
	if (!fabric->endports || !keyed_sort(order))
		return false;
	for (size_t i = 0; i < order->count; i++)
		fabric->endports[i] = (struct fabric_port *)order->items[i].item;
	fabric->endport_count = order->count;
	return true;
}

int fabric_finish(struct fabric *fabric)
{
	struct keyed_list order = { 0 };
	bool finished = array_reserve(&order, fabric->node_count) && sort_nodes(fabric, &order) &&
			list_endports(fabric, &order);

	array_free(&order);
	return finished ? 0 : -ENOMEM;
}

static int compare_guid_to_node(const void *guid, const void *node)
{
	return COMPARE(*(const uint64_t *)guid, (*(struct fabric_node *const *)node)->guid);
}

struct fabric_node *fabric_find_node(const struct fabric *fabric, uint64_t guid)
{
	struct fabric_node **found;

	if (!fabric->node_count)
		return NULL;
	found = bsearch(&guid, fabric->nodes, fabric->node_count, sizeof(struct fabric_node *),
			compare_guid_to_node);
	return found ? *found : NULL;
}

static int compare_guid_to_endport(const void *guid, const void *port)
{
	return COMPARE(*(const uint64_t *)guid, (*(struct fabric_port *const *)port)->guid);
}

struct fabric_port *fabric_find_endport(const struct fabric *fabric, uint64_t guid)
{
	size_t at = lower_bound(&guid, fabric->endports, fabric->endport_count,
				sizeof(struct fabric_port *), compare_guid_to_endport);

	if (at == fabric->endport_count || fabric->endports[at]->guid != guid)
		return NULL;
	return fabric->endports[at];
}

struct fabric_port *fabric_edge_port(const struct fabric_port *endport)
{
	struct fabric_port *peer = endport->peer;

	if (endport->node->type == NODE_SWITCH || !peer || peer->node->type != NODE_SWITCH)
		return NULL;
	return peer;
}

bool fabric_is_aggregation_node(const struct fabric_node *node)
{
	const struct fabric_port *edge;

	if (node->type != NODE_CA || !node->port_count)
		return false;
	if (node->device_id == AGGREGATION_NODE_DEVICE)
		return true;
	/* Any host can take the description, but not the extra, internal port of a switch. */
	edge = fabric_edge_port(&node->ports[1]);
	return edge && edge->number == edge->node->port_count && edge->number % 2 &&
	       strstr(node->description, " Aggregation Node");
}

const char *node_type_name(enum node_type type)
{
	static const char *const names[] = {
		[NODE_CA] = "ca", [NODE_SWITCH] = "switch", [NODE_ROUTER] = "router"
	};

	return type < ARRAY_SIZE(names) ? names[type] : NULL;
}
