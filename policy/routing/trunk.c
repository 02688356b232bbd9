/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives a host one way down the tree, so that routes to different hosts keep apart. */
#include "policy/routing/trunk.h"

void measure_uplinks(struct planner *planner)
{
	const struct graph *graph = planner->graph;

	for (uint32_t level = 0, done = 0; done < graph->count; level++) {
		for (uint32_t v = 0; v < graph->count; v++) {
			const struct vertex *vertex = &graph->vertices[v];
			double hosts = vertex->hosts;

			if (vertex->level != level)
				continue;
			for (uint32_t l = vertex->first_link; l < vertex->end_link; l++) {
				uint32_t to = graph->links[l].to;

				planner->uplinks[v] += graph->vertices[to].level > level;
				if (graph->vertices[to].level < level)
					hosts += planner->hosts_per_uplink[to];
			}
			if (planner->uplinks[v])
				planner->hosts_per_uplink[v] = hosts / planner->uplinks[v];
			done++;
		}
	}
}

static bool is_lighter(const struct planner *planner, uint32_t a, uint32_t b)
{
	if (planner->link_load[a] != planner->link_load[b])
		return planner->link_load[a] < planner->link_load[b];
	return planner->switch_load[link_from(planner->graph, a)] <
	       planner->switch_load[link_from(planner->graph, b)];
}

/* The least loaded link into `v` from the level above, and how many there are. */
static uint32_t lightest_from_above(const struct planner *planner, uint32_t v, uint32_t *count)
{
	const struct graph *graph = planner->graph;
	const struct vertex *vertex = &graph->vertices[v];
	uint32_t links[UINT8_MAX], best = NO_INDEX;

	*count = 0;
	for (uint32_t l = vertex->first_link; l < vertex->end_link; l++) {
		const struct link *link = &graph->links[l];

		if (planner->allowed[link->back] && planner->fed[link->to] &&
		    graph->vertices[link->to].level > vertex->level)
			links[(*count)++] = link->back;
	}
	/* Each layer breaks ties differently, so that a port's LIDs take different paths. */
	for (uint32_t i = 0; i < *count; i++) {
		uint32_t l = links[(i + planner->layer) % *count];

		if (best == NO_INDEX || is_lighter(planner, l, best))
			best = l;
	}
	return best;
}

/*
 * A leaf with one cable to a spine where others have two cannot follow all of that spine's trunks.
 * Reservations make a leaf's links unequal on purpose, so there is no telling then.
 */
static bool is_overtaxed(const struct planner *planner, uint32_t v, uint32_t l)
{
	uint64_t slack = 2 * (uint64_t)planner->graph->vertices[v].hosts;

	return slack && !planner->paths->any_reserved && planner->link_load[l] > slack &&
	       (planner->link_load[l] - slack) * planner->uplinks[v] * 8 >
		       planner->switch_load[v] * 9;
}

/* Sends every switch below `top` that has no way yet towards it. */
static void join_trunk(struct planner *planner, uint32_t top)
{
	const struct graph *graph = planner->graph;
	uint32_t end = 1;

	planner->joined[0] = top;
	for (uint32_t i = 0; i < end; i++) {
		const struct vertex *upper = &graph->vertices[planner->joined[i]];

		if (!upper->level)
			continue;
		for (uint32_t l = upper->first_link; l < upper->end_link; l++) {
			uint32_t v = graph->links[l].to, back = graph->links[l].back;

			if (!planner->allowed[back] || graph->vertices[v].level >= upper->level ||
			    is_overtaxed(planner, v, back))
				continue;
			if (planner->stamp[v] != planner->lid) {
				planner->stamp[v] = planner->lid;
				planner->joined[end++] = v;
				planner->next[v] = back;
			} else if (planner->link_load[back] <
				   planner->link_load[planner->next[v]]) {
				planner->next[v] = back;
			}
		}
	}
}

void lay_trunk(struct planner *planner, uint32_t target)
{
	const struct graph *graph = planner->graph;
	uint64_t routes = planner->hosts - graph->vertices[target].hosts;
	uint32_t count, top = target;
	uint32_t l = lightest_from_above(planner, target, &count);

	/* With 17 hosts on 16 links, the last is better spread over all of them. */
	if (l != NO_INDEX && planner->group_hosts > count &&
	    (planner->link_load[l] + routes) * count > routes * planner->group_hosts)
		return;
	for (; l != NO_INDEX; l = lightest_from_above(planner, top, &count)) {
		/* Likewise further up, where a switch may have lost a link. */
		if (top != target && planner->link_load[l] &&
		    (double)(planner->link_load[l] + routes) >
			    planner->hosts_per_uplink[top] * planner->hosts)
			break;
		top = link_from(graph, l);
		planner->next[top] = l;
		planner->stamp[top] = planner->lid;
	}
	for (; top != target; top = graph->links[planner->next[top]].to)
		join_trunk(planner, top);
	join_trunk(planner, target);
}
