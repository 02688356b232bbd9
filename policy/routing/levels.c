/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the leaves, and from them each switch's level. Having hosts does not make a leaf, since
 * spines may have some and a leaf may have none. A wrong guess costs balance, never correctness.
 */
#include <errno.h>

#include "policy/routing/graph.h"

/* How many leaves a doubtful switch is compared with. */
#define LEAVES_COMPARED 4

struct leaf_search {
	const struct graph *graph;
	uint32_t *level;
	uint32_t *queue;
	uint32_t *mark; /* the doubtful switch that this one is a neighbour of, plus 1 */
	bool *may_be_leaf;
};

/* In a tree, all leaves are an even number of hops apart, and most hosts are on their side. */
static int find_leaf_side(struct leaf_search *search)
{
	const struct graph *graph = search->graph;
	uint64_t weight[2] = { 0, 0 };

	for (uint32_t v = 0; v < graph->count; v++)
		search->level[v] = v ? NO_INDEX : 0;
	graph_spread(graph, search->level, search->queue);
	for (uint32_t v = 0; v < graph->count; v++) {
		if (search->level[v] == NO_INDEX)
			return -ENOTCONN;
		/* With as many hosts on either side, the one with more switches wins. */
		weight[search->level[v] % 2] +=
			(uint64_t)graph->vertices[v].hosts * graph->count + 1;
	}
	for (uint32_t v = 0; v < graph->count; v++)
		search->may_be_leaf[v] = search->level[v] % 2 == (weight[1] > weight[0]);
	return 0;
}

/* How many hosts share a switch with the median host. */
static uint32_t typical_hosts(const struct leaf_search *search)
{
	uint32_t hosts_by_size[UINT8_MAX + 1] = { 0 };
	uint32_t total = 0, below = 0, size = 0;

	for (uint32_t v = 0; v < search->graph->count; v++) {
		uint32_t hosts = search->may_be_leaf[v] ? search->graph->vertices[v].hosts : 0;

		hosts_by_size[hosts] += hosts;
		total += hosts;
	}
	while (size < UINT8_MAX && 2 * (below += hosts_by_size[size]) < total)
		size++;
	return size;
}

static uint32_t links_to_marked(const struct leaf_search *search, uint32_t v, uint32_t mark)
{
	const struct vertex *vertex = &search->graph->vertices[v];
	uint32_t count = 0;

	for (uint32_t l = vertex->first_link; l < vertex->end_link; l++)
		count += search->mark[search->graph->links[l].to] == mark;
	return count;
}

/* Leaves of a pod have the same neighbours, while a core has only a few in each pod. */
static bool is_cabled_like_a_leaf(struct leaf_search *search, uint32_t v)
{
	const struct graph *graph = search->graph;
	const struct vertex *vertex = &graph->vertices[v];
	uint32_t links = vertex->end_link - vertex->first_link;
	unsigned int compared = 0;

	for (uint32_t l = vertex->first_link; l < vertex->end_link; l++)
		search->mark[graph->links[l].to] = v + 1;
	for (uint32_t l = vertex->first_link; l < vertex->end_link; l++) {
		const struct vertex *spine = &graph->vertices[graph->links[l].to];

		for (uint32_t m = spine->first_link; m < spine->end_link; m++) {
			if (search->level[graph->links[m].to] != 0)
				continue;
			const struct vertex *leaf = &graph->vertices[graph->links[m].to];
			uint32_t shared = links_to_marked(search, graph->links[m].to, v + 1);

			if (2 * shared > links && 2 * shared > leaf->end_link - leaf->first_link)
				return true;
			if (++compared == LEAVES_COMPARED)
				return false;
		}
	}
	return false;
}

static void find_leaves(struct leaf_search *search)
{
	const struct graph *graph = search->graph;
	uint32_t typical = typical_hosts(search);
	bool any = false;

	for (uint32_t v = 0; v < graph->count; v++) {
		uint32_t hosts = graph->vertices[v].hosts;
		bool leaf = search->may_be_leaf[v] && (2 * hosts > typical || !typical);

		search->level[v] = leaf ? 0 : NO_INDEX;
		any |= leaf;
	}
	if (!any)
		search->level[0] = 0;
	for (uint32_t v = 0; v < graph->count; v++)
		if (search->level[v] && search->may_be_leaf[v] && is_cabled_like_a_leaf(search, v))
			search->level[v] = 0;
}

int graph_find_levels(struct graph *graph, const struct routing_choice *choice)
{
	struct leaf_search search = {
		.graph = graph,
		.level = arena_array(graph->arena, graph->count, sizeof(uint32_t)),
		.queue = arena_array(graph->arena, graph->count, sizeof(uint32_t)),
		.mark = arena_array(graph->arena, graph->count, sizeof(uint32_t)),
		.may_be_leaf = arena_array(graph->arena, graph->count, sizeof(bool)),
	};

	if (!search.level || !search.queue || !search.mark || !search.may_be_leaf)
		return -ENOMEM;
	if (!graph->count || find_leaf_side(&search))
		return -ENOTCONN;
	for (size_t i = 0; i < choice->root_count; i++) {
		uint32_t root = graph_find(graph, choice->roots[i]->guid);

		if (root != NO_INDEX)
			search.may_be_leaf[root] = false;
	}
	find_leaves(&search);
	graph_spread(graph, search.level, search.queue);
	for (uint32_t v = 0; v < graph->count; v++)
		graph->vertices[v].level = search.level[v];
	return 0;
}
