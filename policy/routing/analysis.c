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

struct surveyor {
	const struct forwarding *forwarding;
	const struct graph *graph;
	struct route_survey *survey;
	struct target *targets; /* by tenant */
	size_t target_count;

	uint32_t *others;       /* by vertex: its ports that are no hosts */
	uint32_t *tenant_ports; /* by vertex, for the tenant at hand */
	size_t *last_use;       /* by link: 1 + its newest entry in survey.uses */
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

static void list_targets(struct surveyor *surveyor, const struct decisions *decisions)
{
	const struct fabric *fabric = surveyor->graph->fabric;

	for (size_t i = 0; i < fabric->endport_count; i++) {
		struct target target = { .port = fabric->endports[i] };
		const struct decision *decision = decisions_find(decisions, target.port->guid);

		target.vertex = graph_last_switch(surveyor->graph, target.port, &target.last_port);
		if (target.vertex == NO_INDEX)
			continue;
		target.is_host = port_is_host(target.port);
		target.tenant = decision && target.is_host ? decision->tenant : NULL;
		surveyor->survey->hosts += target.is_host;
		surveyor->others[target.vertex] += !target.is_host;
		if (target.port->lid && target.port->lid <= MAX_UNICAST_LID)
			surveyor->targets[surveyor->target_count++] = target;
		else
			surveyor->survey->hosts_without_lid += target.is_host;
	}
	qsort(surveyor->targets, surveyor->target_count, sizeof(struct target), compare_targets);
}

static void read_tree(struct surveyor *surveyor, const struct target *to, uint32_t lid)
{
	const struct graph *graph = surveyor->graph;
	struct stop *stops = surveyor->stops;
	uint32_t end = 0;

	memset(stops, 0, graph->count * sizeof(*stops));
	for (uint32_t v = 0; v < graph->count; v++) {
		uint8_t port = forwarding_port(surveyor->forwarding, v, lid);

		stops[v].arrives = v == to->vertex && port == to->last_port;
		stops[v].next = port == NO_ROUTE ? NO_INDEX : graph->vertices[v].link_at[port];
		if (stops[v].next != NO_INDEX)
			stops[graph->links[stops[v].next].to].senders++;
	}
	for (uint32_t v = 0; v < graph->count; v++)
		if (!stops[v].senders)
			surveyor->sorted[end++] = v;
	for (uint32_t i = 0; i < end; i++) {
		uint32_t l = stops[surveyor->sorted[i]].next;

		if (l != NO_INDEX && --stops[graph->links[l].to].senders == 0)
			surveyor->sorted[end++] = graph->links[l].to;
	}
	surveyor->sorted_count = end;
	while (end-- > 0) {
		struct stop *stop = &stops[surveyor->sorted[end]];

		if (stop->next != NO_INDEX)
			stop->arrives = stops[graph->links[stop->next].to].arrives;
	}
}

static void count_missing(struct surveyor *surveyor, const struct target *to, uint32_t lid)
{
	struct route_survey *survey = surveyor->survey;
	bool noted = !to->is_host;

	for (uint32_t v = 0; v < surveyor->graph->count; v++) {
		if (surveyor->stops[v].arrives)
			continue;
		uint32_t hosts =
			surveyor->graph->vertices[v].hosts - (v == to->vertex && to->is_host);

		survey->missing_switch_routes +=
			surveyor->others[v] - (v == to->vertex && !to->is_host);
		*(to->is_host ? &survey->missing_host_routes : &survey->missing_switch_routes) +=
			hosts;
		if (hosts && !noted && survey->dead_end_count < DEAD_ENDS_KEPT) {
			survey->dead_ends[survey->dead_end_count++] =
				(struct dead_end){ v, to->port, (uint16_t)lid };
			noted = true;
		}
	}
}

static void add_use(struct surveyor *surveyor, uint32_t l, const struct partition *tenant,
		    uint32_t routes)
{
	struct buf *uses = &surveyor->survey->uses;
	size_t last = surveyor->last_use[l];
	struct link_use *use = last ? &BUF_ITEMS(uses, struct link_use)[last - 1] : NULL;

	if (!use || use->tenant != tenant) {
		use = BUF_PUSH(uses, struct link_use);
		if (!use)
			return;
		*use = (struct link_use){ l, tenant, 0 };
		surveyor->last_use[l] = BUF_COUNT(uses, struct link_use);
	}
	use->routes += routes;
}

static void count_routes(struct surveyor *surveyor, const struct target *to, bool first_lid)
{
	const struct graph *graph = surveyor->graph;

	for (uint32_t i = 0; i < surveyor->sorted_count; i++) {
		uint32_t v = surveyor->sorted[i];
		struct stop *stop = &surveyor->stops[v];

		if (!stop->arrives || stop->next == NO_INDEX)
			continue;
		struct stop *after = &surveyor->stops[graph->links[stop->next].to];

		stop->host_routes += to->is_host ? graph->vertices[v].hosts : 0;
		stop->tenant_routes += to->tenant ? surveyor->tenant_ports[v] : 0;
		after->host_routes += stop->host_routes;
		after->tenant_routes += stop->tenant_routes;
		if (first_lid)
			surveyor->survey->routes[stop->next] += stop->host_routes;
		if (stop->tenant_routes)
			add_use(surveyor, stop->next, to->tenant,
				first_lid ? stop->tenant_routes : 0);
		if (after->next == NO_INDEX)
			continue;
		turns_add(&surveyor->all_turns[stop->next], graph->links[after->next].port);
		if (stop->host_routes)
			turns_add(&surveyor->host_turns[stop->next],
				  graph->links[after->next].port);
	}
}

static void begin_tenant(struct surveyor *surveyor, const struct target *first)
{
	const struct target *end = surveyor->targets + surveyor->target_count;

	memset(surveyor->tenant_ports, 0, surveyor->graph->count * sizeof(uint32_t));
	for (const struct target *one = first; one < end && one->tenant == first->tenant; one++)
		surveyor->tenant_ports[one->vertex]++;
}

static void walk_all(struct surveyor *surveyor)
{
	for (size_t i = 0; i < surveyor->target_count; i++) {
		const struct target *to = &surveyor->targets[i];

		if (!i || to->tenant != to[-1].tenant)
			begin_tenant(surveyor, to);
		for (uint32_t offset = 0; offset < 1U << (to->port->lmc & 7); offset++) {
			read_tree(surveyor, to, to->port->lid + offset);
			count_missing(surveyor, to, to->port->lid + offset);
			count_routes(surveyor, to, offset == 0);
		}
	}
}

int survey_routes(const struct forwarding *forwarding, const struct decisions *decisions,
		  struct route_survey *survey)
{
	const struct graph *graph = forwarding->graph;
	struct arena *arena = graph->arena;
	struct surveyor surveyor = {
		.forwarding = forwarding,
		.graph = graph,
		.survey = survey,
		.targets = arena_array(arena, graph->fabric->endport_count, sizeof(struct target)),
		.others = arena_array(arena, graph->count, sizeof(uint32_t)),
		.tenant_ports = arena_array(arena, graph->count, sizeof(uint32_t)),
		.last_use = arena_array(arena, graph->link_count, sizeof(size_t)),
		.host_turns = arena_array(arena, graph->link_count, sizeof(struct turns)),
		.all_turns = arena_array(arena, graph->link_count, sizeof(struct turns)),
		.stops = arena_array(arena, graph->count, sizeof(struct stop)),
		.sorted = arena_array(arena, graph->count, sizeof(uint32_t)),
	};

	survey->routes = arena_array(arena, graph->link_count, sizeof(uint64_t));
	if (!surveyor.targets || !surveyor.others || !surveyor.tenant_ports || !surveyor.last_use ||
	    !surveyor.host_turns || !surveyor.all_turns || !surveyor.stops || !surveyor.sorted ||
	    !survey->routes)
		return -ENOMEM;
	list_targets(&surveyor, decisions);
	walk_all(&surveyor);
	if (survey->uses.failed)
		return -ENOMEM;
	if (survey->uses.length)
		qsort(survey->uses.data, BUF_COUNT(&survey->uses, struct link_use),
		      sizeof(struct link_use), compare_uses);
	if (find_credit_loop(graph, surveyor.host_turns, &survey->host_loop))
		return -ENOMEM;
	return find_credit_loop(graph, surveyor.all_turns, &survey->switch_loop);
}

void survey_free(struct route_survey *survey)
{
	buf_free(&survey->uses);
	buf_free(&survey->host_loop);
	buf_free(&survey->switch_loop);
}
