/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds the graph of switches. */
#include "policy/routing/graph.h"

bool port_is_host(const struct fabric_port *endport)
{
	const struct fabric_node *node = endport->node;
	const struct fabric_port *peer = endport->peer;

	if (node->type == NODE_SWITCH)
		return false;
	/* A host can claim to be anything, but not to be on a switch's last port. */
	if (!peer || peer->number != peer->node->port_count)
		return true;
	return !fabric_is_aggregation_node(node) &&
	       (!node->system_guid || node->system_guid != peer->node->system_guid);
}

static bool add_vertex(struct graph *graph, const struct fabric_node *node)
{
	struct vertex *vertex = &graph->vertices[graph->vertex_of[node->index]];

	vertex->node = node;
	vertex->link_at = arena_array(graph->arena, node->port_count + 1U, sizeof(uint32_t));
	if (!vertex->link_at)
		return false;
	vertex->first_link = graph->link_count;
	vertex->link_at[0] = NO_INDEX;
	for (unsigned int number = 1; number <= node->port_count; number++) {
		const struct fabric_port *peer = node->ports[number].peer;

		vertex->link_at[number] = NO_INDEX;
		/* Port 0 is a switch's own, so no cable can end there. */
		if (!peer || peer->node == node || !peer->number)
			continue;
		if (peer->node->type != NODE_SWITCH) {
			vertex->hosts += port_is_host(peer);
			continue;
		}
		struct link *link = &graph->links[graph->link_count];

		link->to = graph->vertex_of[peer->node->index];
		link->port = (uint8_t)number;
		if (graph->vertices[link->to].link_at) {
			link->back = graph->vertices[link->to].link_at[peer->number];
			graph->links[link->back].back = graph->link_count;
		}
		vertex->link_at[number] = graph->link_count++;
	}
	vertex->end_link = graph->link_count;
	return true;
}

static bool build(struct graph *graph)
{
	const struct fabric *fabric = graph->fabric;
	size_t ports = 0;

	graph->vertex_of = arena_array(graph->arena, fabric->node_count, sizeof(uint32_t));
	if (!graph->vertex_of)
		return false;
	for (size_t i = 0; i < fabric->node_count; i++) {
		bool is_switch = fabric->nodes[i]->type == NODE_SWITCH;

		graph->vertex_of[i] = is_switch ? graph->count++ : NO_INDEX;
		if (is_switch)
			ports += fabric->nodes[i]->port_count;
	}
	graph->vertices = arena_array(graph->arena, graph->count, sizeof(struct vertex));
	graph->links = arena_array(graph->arena, ports, sizeof(struct link));
	if (!graph->vertices || !graph->links)
		return false;
	for (size_t i = 0; i < fabric->node_count; i++)
		if (graph->vertex_of[i] != NO_INDEX && !add_vertex(graph, fabric->nodes[i]))
			return false;
	return true;
}

struct graph *graph_new(const struct fabric *fabric)
{
	struct arena *arena;
	struct graph *graph = arena_new_object(sizeof(*graph), &arena);

	if (!graph)
		return NULL;
	*graph = (struct graph){ .arena = arena, .fabric = fabric };
	if (build(graph))
		return graph;
	arena_free(arena);
	return NULL;
}

void graph_free(struct graph *graph)
{
	if (graph)
		arena_free(graph->arena);
}

uint32_t graph_find(const struct graph *graph, uint64_t guid)
{
	const struct fabric_node *node = fabric_find_node(graph->fabric, guid);

	return node ? graph->vertex_of[node->index] : NO_INDEX;
}

uint32_t graph_last_switch(const struct graph *graph, const struct fabric_port *endport,
			   uint8_t *port)
{
	const struct fabric_port *last =
		endport->node->type == NODE_SWITCH ? endport : fabric_edge_port(endport);

	if (!last)
		return NO_INDEX;
	if (port)
		*port = last->number;
	return graph->vertex_of[last->node->index];
}

const struct partition **graph_owners(const struct graph *graph, const struct policy *policy)
{
	const struct partition **owners =
		arena_array(graph->arena, graph->count, sizeof(struct partition *));

	for (size_t i = 0; owners && i < policy->partition_count; i++) {
		const struct partition *tenant = &policy->partitions[i];

		for (size_t j = 0; j < tenant->spine_count; j++) {
			uint32_t v = graph_find(graph, tenant->spines[j]->guid);

			if (v != NO_INDEX)
				owners[v] = tenant;
		}
	}
	return owners;
}

void graph_spread(const struct graph *graph, uint32_t *distance, uint32_t *queue)
{
	uint32_t end = 0;

	for (uint32_t v = 0; v < graph->count; v++)
		if (distance[v] == 0)
			queue[end++] = v;
	for (uint32_t next = 0; next < end && end < graph->count; next++) {
		const struct vertex *vertex = &graph->vertices[queue[next]];

		for (uint32_t l = vertex->first_link; l < vertex->end_link; l++) {
			uint32_t to = graph->links[l].to;

			if (distance[to] == NO_INDEX) {
				distance[to] = distance[queue[next]] + 1;
				queue[end++] = to;
			}
		}
	}
}
