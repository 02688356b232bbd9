/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows one route, and looks for a cycle among all routes' turns. */
#include <errno.h>

#include "policy/routing/analysis.h"

#define MAX_HOPS 64

const char *trace_route(const struct forwarding *forwarding, uint32_t from,
			const struct fabric_port *to, uint16_t lid, struct route_hops *hops,
			uint32_t *stop)
{
	const struct graph *graph = forwarding->graph;
	uint32_t visited[MAX_HOPS];

	*stop = from;
	for (unsigned int count = 0; count < MAX_HOPS; count++) {
		const struct vertex *vertex = &graph->vertices[*stop];
		uint8_t number = forwarding_port(forwarding, *stop, lid);

		for (unsigned int i = 0; i < count; i++)
			if (visited[i] == *stop)
				return "the route goes round in a circle";
		visited[count] = *stop;
		if (number == NO_ROUTE)
			return "the switch has no entry for that LID";
		const struct fabric_port *port = &vertex->node->ports[number];

		array_add(hops, port);
		if (port == to || port->peer == to)
			return NULL;
		if (number && !port->peer)
			return "the entry names a port that has no link";
		if (vertex->link_at[number] == NO_INDEX)
			return "the entry leads to another port";
		*stop = graph->links[vertex->link_at[number]].to;
	}
	return "the route is longer than 64 hops";
}

enum {
	UNSEEN,
	ON_PATH,
	DONE
};

struct step {
	uint32_t link;
	uint32_t next; /* the link to try after it */
};

static struct step step_onto(const struct graph *graph, uint32_t link, uint8_t *state)
{
	state[link] = ON_PATH;
	return (struct step){ link, graph->vertices[graph->links[link].to].first_link };
}

/* A depth-first search. Returns whether it met its own path. */
static bool search_from(const struct graph *graph, const struct turns *turns, uint32_t start,
			uint8_t *state, struct step *path, struct credit_loop *loop)
{
	size_t depth = 0;

	path[depth++] = step_onto(graph, start, state);
	while (depth) {
		struct step *step = &path[depth - 1];
		uint32_t next = step->next++;

		if (next == graph->vertices[graph->links[step->link].to].end_link) {
			state[path[--depth].link] = DONE;
			continue;
		}
		uint8_t port = graph->links[next].port;

		if (!(turns[step->link].ports[port / 64] >> (port % 64) & 1) || state[next] == DONE)
			continue;
		if (state[next] == UNSEEN) {
			path[depth++] = step_onto(graph, next, state);
			continue;
		}
		while (step->link != next)
			step--;
		for (; step < path + depth; step++)
			array_add(loop, step->link);
		return true;
	}
	return false;
}

int find_credit_loop(const struct graph *graph, const struct turns *turns, struct credit_loop *loop)
{
	uint8_t *state = arena_array(graph->arena, graph->link_count, sizeof(*state));
	struct step *path = arena_array(graph->arena, graph->link_count, sizeof(*path));

	if (!state || !path)
		return -ENOMEM;
	for (uint32_t l = 0; l < graph->link_count; l++)
		if (state[l] == UNSEEN && search_from(graph, turns, l, state, path, loop))
			break;
	return loop->failed ? -ENOMEM : 0;
}
