/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Picks one of each switch's choices for every LID, so that links carry equal numbers of routes.
 *
 * The first pass settles what is plain. Either it keeps the previous routes, or it gives each host
 * a trunk: the least loaded way down from the top of the tree, which all switches join that can.
 * The second pass knows those loads. It finds a way for each source that has none yet, because a
 * cable is missing or because one more trunk would overload a link.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "policy/routing/trunk.h"

struct destination {
	const struct partition *holder;
	uint32_t vertex;
	uint16_t lid; /* the first of its `lid_count` */
	uint8_t lid_count;
	uint8_t port;
	bool is_host; /* routes to anything else count for no load */
	bool unfinished;
};

static int compare_destinations(const void *left, const void *right)
{
	const struct destination *a = left, *b = right;
	/* Tenants with reserved spines go first, since only the others have a choice of spines. */
	unsigned int a_key = a->holder ? a->holder->pkey : UINT16_MAX;
	unsigned int b_key = b->holder ? b->holder->pkey : UINT16_MAX;

	if (a->vertex != b->vertex)
		return COMPARE(a->vertex, b->vertex);
	return a_key != b_key ? COMPARE(a_key, b_key) : COMPARE(a->port, b->port);
}

/* Returns the most LIDs that any port has. */
static unsigned int list_destinations(struct planner *planner)
{
	const struct fabric *fabric = planner->graph->fabric;
	unsigned int layers = 0;

	for (size_t i = 0; i < fabric->endport_count; i++) {
		const struct fabric_port *port = fabric->endports[i];
		struct destination *to = &planner->destinations[planner->destination_count];
		const struct decision *decision = NULL;

		to->vertex = graph_last_switch(planner->graph, port, &to->port);
		if (to->vertex == NO_INDEX || !port->lid)
			continue;
		if (planner->paths->any_reserved)
			decision = decisions_find(planner->request->decisions, port->guid);
		to->holder = decision ? spine_holder(decision->tenant) : NULL;
		to->lid = port->lid;
		to->lid_count = (uint8_t)(1U << (port->lmc & 7));
		to->is_host = port_is_host(port);
		planner->hosts += to->is_host;
		planner->destination_count++;
		if (to->lid_count > layers)
			layers = to->lid_count;
	}
	qsort(planner->destinations, planner->destination_count, sizeof(struct destination),
	      compare_destinations);
	return layers;
}

static void open_group(struct planner *planner, const struct destination *group, size_t count)
{
	const struct graph *graph = planner->graph;
	struct paths *paths = planner->paths;

	if (paths->target != group->vertex)
		paths_find(paths, group->vertex);
	paths_choose(paths, group->holder);
	planner->group_hosts = 0;
	for (size_t i = 0; i < count; i++)
		planner->group_hosts += group[i].is_host;
	if (!planner->group_hosts && !planner->request->keep_routes)
		return;

	memset(planner->allowed, 0, graph->link_count);
	memset(planner->fed, 0, graph->count);
	for (uint32_t i = graph->count - 1; i > 0; i--) {
		uint32_t v = paths->by_distance[i];
		bool sends = planner->fed[v] || graph->vertices[v].hosts;

		for (uint32_t c = graph->vertices[v].first_link; c < paths->choices.end[v]; c++) {
			uint32_t l = paths->choices.links[c];

			planner->allowed[l] = true;
			planner->fed[graph->links[l].to] |= sends;
		}
	}
}

/* Takes over the entries that are among the choices. */
static void read_entries(struct planner *planner, bool previous)
{
	for (uint32_t v = 0; v < planner->graph->count; v++) {
		const struct vertex *vertex = &planner->graph->vertices[v];
		const struct switch_tables *tables = &planner->request->tables[v];
		const uint8_t *table = previous ? tables->previous : tables->planned;
		uint8_t port = table ? table[planner->lid] : NO_ROUTE;
		uint32_t l = port <= vertex->node->port_count ? vertex->link_at[port] : NO_INDEX;

		planner->next[v] = l != NO_INDEX && planner->allowed[l] ? l : NO_INDEX;
	}
}

/* The link taken; or else a choice that is arbitrary, but evenly spread and always the same. */
static uint32_t next_or_any(const struct planner *planner, uint32_t v)
{
	const struct link_lists *choices = &planner->paths->choices;
	uint32_t first = planner->graph->vertices[v].first_link;
	uint32_t hash = (planner->lid + v * 0x10001U) * 0x9e3779b1U;

	if (planner->next[v] != NO_INDEX)
		return planner->next[v];
	return choices->links[first + (((uint64_t)hash * (choices->end[v] - first)) >> 32)];
}

static void write_entries(struct planner *planner, const struct destination *to)
{
	for (uint32_t v = 0; v < planner->graph->count; v++) {
		uint8_t *entry = &planner->request->tables[v].planned[planner->lid];

		if (v == to->vertex)
			*entry = to->port;
		else if (to->unfinished && planner->next[v] == NO_INDEX)
			*entry = NO_ROUTE;
		else
			*entry = planner->graph->links[next_or_any(planner, v)].port;
	}
}

/* Sets `arrives`, and returns how many hosts on other switches have a route. */
static uint32_t trace_routes(struct planner *planner)
{
	const struct graph *graph = planner->graph;
	uint32_t served = 0;

	planner->arrives[planner->paths->target] = true;
	for (uint32_t i = 1; i < graph->count; i++) {
		uint32_t v = planner->paths->by_distance[i], l = planner->next[v];

		planner->arrives[v] = l != NO_INDEX && planner->arrives[graph->links[l].to];
		planner->flow[v] = planner->arrives[v] ? graph->vertices[v].hosts : 0;
		served += planner->flow[v];
	}
	return served;
}

/* Counts the routes that arrive, and returns whether those of all hosts do. */
static bool count_routes(struct planner *planner)
{
	const struct graph *graph = planner->graph;
	bool all = true;

	trace_routes(planner);
	planner->flow[planner->paths->target] = 0;
	for (uint32_t i = graph->count - 1; i > 0; i--) {
		uint32_t v = planner->paths->by_distance[i], flow = planner->flow[v];

		if (flow) {
			planner->link_load[planner->next[v]] += flow;
			planner->switch_load[v] += flow;
			planner->flow[graph->links[planner->next[v]].to] += flow;
		} else if (graph->vertices[v].hosts) {
			all = false;
		}
	}
	return all;
}

/* The choice whose busiest link is the least busy; among those, the lightest in all. */
static uint32_t lightest_way(const struct planner *planner, uint32_t v)
{
	const struct graph *graph = planner->graph;
	const struct paths *paths = planner->paths;
	uint32_t first = graph->vertices[v].first_link, count = paths->choices.end[v] - first;
	uint64_t best_peak = UINT64_MAX, best_sum = 0;
	uint32_t best = NO_INDEX;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t choice = paths->choices.links[first + (i + planner->layer) % count];
		uint64_t peak = 0, sum = 0;

		for (uint32_t l = choice;; l = next_or_any(planner, graph->links[l].to)) {
			sum += planner->link_load[l];
			if (planner->link_load[l] > peak)
				peak = planner->link_load[l];
			if (peak > best_peak || graph->links[l].to == paths->target)
				break;
		}
		if (peak < best_peak || (peak == best_peak && sum < best_sum)) {
			best = choice;
			best_peak = peak;
			best_sum = sum;
		}
	}
	return best;
}

static void route_source(struct planner *planner, uint32_t source)
{
	const struct graph *graph = planner->graph;

	for (uint32_t v = source; v != planner->paths->target;
	     v = graph->links[planner->next[v]].to) {
		if (planner->next[v] == NO_INDEX)
			planner->next[v] = lightest_way(planner, v);
		planner->link_load[planner->next[v]] += graph->vertices[source].hosts;
		planner->switch_load[v] += graph->vertices[source].hosts;
	}
}

static void begin_routes(struct planner *planner, struct destination *to)
{
	if (planner->request->keep_routes) {
		read_entries(planner, true);
	} else {
		memset(planner->next, 0xff, planner->graph->count * sizeof(uint32_t));
		if (to->is_host)
			lay_trunk(planner, to->vertex);
	}
	to->unfinished = to->is_host && !count_routes(planner);
}

static void finish_routes(struct planner *planner, struct destination *to)
{
	const struct graph *graph = planner->graph;

	read_entries(planner, false);
	/* A new host, or one that has lost all its routes, may as well get a trunk. */
	if (!trace_routes(planner) && planner->request->keep_routes) {
		lay_trunk(planner, to->vertex);
		count_routes(planner);
	}
	for (uint32_t v = 0; v < graph->count; v++)
		if (graph->vertices[v].hosts && !planner->arrives[v])
			route_source(planner, v);
	to->unfinished = false;
}

static void route_group(struct planner *planner, struct destination *group, size_t count,
			bool finishing)
{
	bool opened = false;

	for (struct destination *to = group; to < group + count; to++) {
		planner->lid = to->lid + planner->layer;
		if (planner->layer >= to->lid_count ||
		    planner->lid >= planner->request->lid_count || (finishing && !to->unfinished))
			continue;
		if (!opened)
			open_group(planner, group, count);
		opened = true;
		if (finishing)
			finish_routes(planner, to);
		else
			begin_routes(planner, to);
		write_entries(planner, to);
	}
}

static void run_pass(struct planner *planner, bool finishing)
{
	struct destination *group = planner->destinations;
	const struct destination *end = group + planner->destination_count;

	while (group < end) {
		size_t count = 1;

		while (group + count < end && group[count].vertex == group->vertex &&
		       group[count].holder == group->holder)
			count++;
		route_group(planner, group, count, finishing);
		group += count;
	}
}

int plan_routes(struct paths *paths, const struct route_request *request)
{
	const struct graph *graph = paths->graph;
	struct arena *arena = graph->arena;
	struct planner planner = {
		.graph = graph,
		.paths = paths,
		.request = request,
		.destinations = arena_array(arena, graph->fabric->endport_count,
					    sizeof(struct destination)),
		.link_load = arena_array(arena, graph->link_count, sizeof(uint64_t)),
		.switch_load = arena_array(arena, graph->count, sizeof(uint64_t)),
		.uplinks = arena_array(arena, graph->count, sizeof(uint32_t)),
		.hosts_per_uplink = arena_array(arena, graph->count, sizeof(double)),
		.allowed = arena_array(arena, graph->link_count, sizeof(bool)),
		.fed = arena_array(arena, graph->count, sizeof(bool)),
		.next = arena_array(arena, graph->count, sizeof(uint32_t)),
		.arrives = arena_array(arena, graph->count, sizeof(bool)),
		.flow = arena_array(arena, graph->count, sizeof(uint32_t)),
		.joined = arena_array(arena, graph->count + 1, sizeof(uint32_t)),
		.stamp = arena_array(arena, graph->count, sizeof(uint32_t)),
	};

	if (!planner.destinations || !planner.link_load || !planner.switch_load ||
	    !planner.allowed || !planner.fed || !planner.next || !planner.arrives ||
	    !planner.flow || !planner.joined || !planner.stamp || !planner.uplinks ||
	    !planner.hosts_per_uplink)
		return -ENOMEM;
	paths->target = NO_INDEX;
	measure_uplinks(&planner);
	/* Most traffic goes to a port's first LID, so each layer is balanced by itself. */
	for (unsigned int layers = list_destinations(&planner); planner.layer < layers;
	     planner.layer++) {
		memset(planner.link_load, 0, graph->link_count * sizeof(uint64_t));
		memset(planner.switch_load, 0, graph->count * sizeof(uint64_t));
		run_pass(&planner, false);
		run_pass(&planner, true);
	}
	return 0;
}
