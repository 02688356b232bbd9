/* SPDX-License-Identifier: BSD-2-Clause */
/* The spanning tree that multicast groups are cut from. */
#include "policy/routing/planner.h"

uint32_t *plan_multicast_tree(const struct paths *paths)
{
	const struct graph *graph = paths->graph;
	uint32_t *parent = arena_array(graph->arena, graph->count, sizeof(uint32_t));
	/* Of the way to the root: reserved switches weigh most, then hops. */
	uint64_t *cost = arena_array(graph->arena, graph->count, sizeof(uint64_t));

	if (!parent || !cost)
		return NULL;
	for (uint32_t position = 0; position < graph->count; position++) {
		uint32_t v = graph->order[position], best = NO_INDEX;
		const struct vertex *vertex = &graph->vertices[v];

		parent[v] = NO_INDEX;
		for (uint32_t l = vertex->first_link; l < vertex->end_link; l++) {
			uint32_t to = graph->links[l].to;

			/* Ties go by GUID, so that the branches meet as soon as they can. */
			if (graph->links[l].rises && (best == NO_INDEX || cost[to] < cost[best] ||
						      (cost[to] == cost[best] && to < best))) {
				best = to;
				parent[v] = l;
			}
		}
		if (best != NO_INDEX)
			cost[v] = cost[best] + 1 + (paths->owner[v] ? TOLL_INTRUSION : 0);
	}
	return parent;
}
