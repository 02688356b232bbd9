/* SPDX-License-Identifier: BSD-2-Clause */
/* The routes to one LID form a tree, so all of them are counted in one walk over the switches. */
#include "policy/routing/analysis.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct target {
	const struct fabric_port *port;
	const struct partition *tenant;
	uint32_t vertex;
	uint8_t last_port;
	bool is_host;
};

/* One switch, for the LID at hand. */
struct stop {
	uint32_t next;    /* the link taken, or NO_INDEX */
	uint32_t senders; /* neighbours that send to it and have not been sorted yet */
	uint32_t host_routes;
	uint32_t tenant_routes;
	bool arrives;
};

struct analyser {
	const struct forwarding *forwarding;
	const struct graph *graph;
	struct route_analysis *analysis;
	struct target *targets; /* by tenant */
	size_t target_count;

	uint32_t *others;       /* by vertex: its ports that are no hosts */
	uint32_t *tenant_ports; /* by vertex, for the tenant at hand */
	size_t *last_use;       /* by link: 1 + its newest entry in analysis.uses */
	struct turns *host_turns;
	struct turns *all_turns;

	struct stop *stops;
	uint32_t *sorted; /* senders before receivers; without those that are on a circle */
	uint32_t sorted_count;
};

static int compare_targets(const void *left, const void *right)
{
	const struct target *a = left, *b = right;

	if (a->tenant != b->tenant)
		return COMPARE(a->tenant ? a->tenant->pkey : 0, b->tenant ? b->tenant->pkey : 0);
	return COMPARE(a->port->lid, b->port->lid);
}

static int compare_uses(const void *left, const void *right)
{
	const struct link_use *a = left, *b = right;

	return a->link != b->link ? COMPARE(a->link, b->link) :
				    COMPARE(a->tenant->pkey, b->tenant->pkey);
}

static void list_targets(struct analyser *analyser, const struct decisions *decisions)
{
	const struct fabric *fabric = analyser->graph->fabric;

	for (size_t i = 0; i < fabric->endport_count; i++) {
		struct target target = { .port = fabric->endports[i] };
		const struct decision *decision = decisions_find(decisions, target.port->guid);

		target.vertex = graph_last_switch(analyser->graph, target.port, &target.last_port);
		if (target.vertex == NO_INDEX)
			continue;
		target.is_host = port_is_host(target.port);
		target.tenant = decision && target.is_host ? decision->tenant : NULL;
		analyser->analysis->hosts += target.is_host;
		analyser->others[target.vertex] += !target.is_host;
		if (target.port->lid && target.port->lid <= MAX_UNICAST_LID)
			analyser->targets[analyser->target_count++] = target;
		else
			analyser->analysis->hosts_without_lid += target.is_host;
	}
	qsort(analyser->targets, analyser->target_count, sizeof(struct target), compare_targets);
}

static void read_tree(struct analyser *analyser, const struct target *to, uint32_t lid)
{
	const struct graph *graph = analyser->graph;
	struct stop *stops = analyser->stops;
	uint32_t end = 0;

	memset(stops, 0, graph->count * sizeof(*stops));
	for (uint32_t v = 0; v < graph->count; v++) {
		uint8_t port = forwarding_port(analyser->forwarding, v, lid);

		stops[v].arrives = v == to->vertex && port == to->last_port;
		stops[v].next = port == NO_ROUTE ? NO_INDEX : graph->vertices[v].link_at[port];
		if (stops[v].next != NO_INDEX)
			stops[graph->links[stops[v].next].to].senders++;
	}
	for (uint32_t v = 0; v < graph->count; v++)
		if (!stops[v].senders)
			analyser->sorted[end++] = v;
	for (uint32_t i = 0; i < end; i++) {
		uint32_t l = stops[analyser->sorted[i]].next;

		if (l != NO_INDEX && --stops[graph->links[l].to].senders == 0)
			analyser->sorted[end++] = graph->links[l].to;
	}
	analyser->sorted_count = end;
	while (end-- > 0) {
		struct stop *stop = &stops[analyser->sorted[end]];

		if (stop->next != NO_INDEX)
			stop->arrives = stops[graph->links[stop->next].to].arrives;
	}
}

static void count_missing(struct analyser *analyser, const struct target *to, uint32_t lid)
{
	struct route_analysis *analysis = analyser->analysis;
	bool noted = !to->is_host;

	for (uint32_t v = 0; v < analyser->graph->count; v++) {
		if (analyser->stops[v].arrives)
			continue;
		uint32_t hosts =
			analyser->graph->vertices[v].hosts - (v == to->vertex && to->is_host);

		analysis->missing_switch_routes +=
			analyser->others[v] - (v == to->vertex && !to->is_host);
		*(to->is_host ? &analysis->missing_host_routes :
				&analysis->missing_switch_routes) += hosts;
		if (hosts && !noted && analysis->dead_end_count < DEAD_ENDS_KEPT) {
			analysis->dead_ends[analysis->dead_end_count++] =
				(struct dead_end){ v, to->port, (uint16_t)lid };
			noted = true;
		}
	}
}

static void add_use(struct analyser *analyser, uint32_t l, const struct partition *tenant,
		    uint32_t routes)
{
	struct route_analysis *analysis = analyser->analysis;
	size_t last = analyser->last_use[l];

	if (last && analysis->uses.items[last - 1].tenant == tenant)
		analysis->uses.items[last - 1].routes += routes;
	else if (array_add(&analysis->uses, (struct link_use){ l, tenant, routes }))
		analyser->last_use[l] = analysis->uses.count;
}

static void count_routes(struct analyser *analyser, const struct target *to, bool first_lid)
{
	const struct graph *graph = analyser->graph;

	for (uint32_t i = 0; i < analyser->sorted_count; i++) {
		uint32_t v = analyser->sorted[i];
		struct stop *stop = &analyser->stops[v];

		if (!stop->arrives || stop->next == NO_INDEX)
			continue;
		struct stop *after = &analyser->stops[graph->links[stop->next].to];

		stop->host_routes += to->is_host ? graph->vertices[v].hosts : 0;
		stop->tenant_routes += to->tenant ? analyser->tenant_ports[v] : 0;
		after->host_routes += stop->host_routes;
		after->tenant_routes += stop->tenant_routes;
		if (first_lid)
			analyser->analysis->routes[stop->next] += stop->host_routes;
		if (stop->tenant_routes)
			add_use(analyser, stop->next, to->tenant,
				first_lid ? stop->tenant_routes : 0);
		if (after->next == NO_INDEX)
			continue;
		turns_add(&analyser->all_turns[stop->next], graph->links[after->next].port);
		if (stop->host_routes)
			turns_add(&analyser->host_turns[stop->next],
				  graph->links[after->next].port);
	}
}

static void begin_tenant(struct analyser *analyser, const struct target *first)
{
	const struct target *end = analyser->targets + analyser->target_count;

	memset(analyser->tenant_ports, 0, analyser->graph->count * sizeof(uint32_t));
	for (const struct target *one = first; one < end && one->tenant == first->tenant; one++)
		analyser->tenant_ports[one->vertex]++;
}

static void walk_all(struct analyser *analyser)
{
	for (size_t i = 0; i < analyser->target_count; i++) {
		const struct target *to = &analyser->targets[i];

		if (!i || to->tenant != to[-1].tenant)
			begin_tenant(analyser, to);
		for (uint32_t offset = 0; offset < 1U << (to->port->lmc & 7); offset++) {
			read_tree(analyser, to, to->port->lid + offset);
			count_missing(analyser, to, to->port->lid + offset);
			count_routes(analyser, to, offset == 0);
		}
	}
}

int analyse_routes(const struct forwarding *forwarding, const struct decisions *decisions,
		   struct route_analysis *analysis)
{
	const struct graph *graph = forwarding->graph;
	struct arena *arena = graph->arena;
	struct analyser analyser = {
		.forwarding = forwarding,
		.graph = graph,
		.analysis = analysis,
		.targets = arena_array(arena, graph->fabric->endport_count, sizeof(struct target)),
		.others = arena_array(arena, graph->count, sizeof(uint32_t)),
		.tenant_ports = arena_array(arena, graph->count, sizeof(uint32_t)),
		.last_use = arena_array(arena, graph->link_count, sizeof(size_t)),
		.host_turns = arena_array(arena, graph->link_count, sizeof(struct turns)),
		.all_turns = arena_array(arena, graph->link_count, sizeof(struct turns)),
		.stops = arena_array(arena, graph->count, sizeof(struct stop)),
		.sorted = arena_array(arena, graph->count, sizeof(uint32_t)),
	};

	analysis->routes = arena_array(arena, graph->link_count, sizeof(uint64_t));
	if (!analyser.targets || !analyser.others || !analyser.tenant_ports || !analyser.last_use ||
	    !analyser.host_turns || !analyser.all_turns || !analyser.stops || !analyser.sorted ||
	    !analysis->routes)
		return -ENOMEM;
	list_targets(&analyser, decisions);
	walk_all(&analyser);
	if (analysis->uses.failed)
		return -ENOMEM;
	array_sort(&analysis->uses, compare_uses);
	if (find_credit_loop(graph, analyser.host_turns, &analysis->host_loop))
		return -ENOMEM;
	return find_credit_loop(graph, analyser.all_turns, &analysis->switch_loop);
}

void route_analysis_free(struct route_analysis *analysis)
{
	array_free(&analysis->uses);
	array_free(&analysis->host_loop);
	array_free(&analysis->switch_loop);
}
