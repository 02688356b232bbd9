/* SPDX-License-Identifier: BSD-2-Clause */
/* Decides between keeping routes and balancing them afresh. */
#include "policy/routing/planner.h"

static bool had_all_cables(const struct graph *before, const struct vertex *old,
			   const struct graph *now, const struct vertex *vertex)
{
	for (uint32_t l = vertex->first_link; l < vertex->end_link; l++) {
		uint8_t port = now->links[l].port;
		uint32_t was = port <= old->node->port_count ? old->link_at[port] : NO_INDEX;

		if (was == NO_INDEX || before->vertices[before->links[was].to].node->guid !=
					       now->vertices[now->links[l].to].node->guid)
			return false;
	}
	return true;
}

bool routes_are_worth_keeping(const struct paths *before, const struct paths *now)
{
	for (uint32_t v = 0; v < now->graph->count; v++) {
		const struct vertex *vertex = &now->graph->vertices[v];
		uint32_t old = graph_find(before->graph, vertex->node->guid);

		if (old == NO_INDEX || !had_all_cables(before->graph, &before->graph->vertices[old],
						       now->graph, vertex))
			return false;
		const struct partition *was = before->owner[old], *is = now->owner[v];

		if ((was ? was->pkey : 0) != (is ? is->pkey : 0))
			return false;
	}
	return true;
}
