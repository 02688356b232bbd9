/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the routes that have to leave their tenant's spines or to cross another's. */
#include "policy/routing/breach.h"

#include <errno.h>
#include <stdlib.h>

/* A switch that has ports of a tenant; or of no tenant, but assigned. */
struct site {
	uint32_t vertex;
	uint32_t tenant; /* index in policy.partitions; partition_count for no tenant */
};

struct search {
	struct paths *paths;
	const struct policy *policy;
	struct site *by_switch;
	struct site *by_tenant;
	size_t site_count;
	size_t *first_site;      /* in by_tenant, for each tenant, no tenant and the end */
	struct breach *breaches; /* by tenant */
};

static int compare_by_switch(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return a->vertex != b->vertex ? COMPARE(a->vertex, b->vertex) :
					COMPARE(a->tenant, b->tenant);
}

static int compare_by_tenant(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return a->tenant != b->tenant ? COMPARE(a->tenant, b->tenant) :
					COMPARE(a->vertex, b->vertex);
}

static void list_sites(struct search *search, const struct decisions *decisions)
{
	const struct graph *graph = search->paths->graph;
	const struct policy *policy = search->policy;
	size_t count = 0;

	for (size_t i = 0; i < graph->fabric->endport_count; i++) {
		const struct fabric_port *port = graph->fabric->endports[i];
		const struct decision *decision = decisions_find(decisions, port->guid);
		uint32_t v = graph_last_switch(graph, port, NULL);

		if (!decision || decision->status != PORT_ASSIGNED || v == NO_INDEX ||
		    !port_is_host(port))
			continue;
		search->by_switch[count].vertex = v;
		search->by_switch[count++].tenant =
			decision->tenant ? (uint32_t)(decision->tenant - policy->partitions) :
					   (uint32_t)policy->partition_count;
	}
	qsort(search->by_switch, count, sizeof(struct site), compare_by_switch);
	for (size_t i = 0; i < count; i++) {
		struct site site = search->by_switch[i];

		if (i && !compare_by_switch(&site, &search->by_switch[search->site_count - 1]))
			continue;
		search->by_tenant[search->site_count] = site;
		search->by_switch[search->site_count++] = site;
		search->first_site[site.tenant + 1]++;
	}
	qsort(search->by_tenant, search->site_count, sizeof(struct site), compare_by_tenant);
	for (size_t i = 0; i <= policy->partition_count; i++)
		search->first_site[i + 1] += search->first_site[i];
}

/* The first switch on the way from `v` that charges at least this toll. */
static uint32_t toll_switch(const struct paths *paths, uint32_t v, uint32_t toll)
{
	const struct graph *graph = paths->graph;

	do
		v = graph->links[paths->choices.links[graph->vertices[v].first_link]].to;
	while (paths->toll_through[v] - paths->toll[v] < toll);
	return v;
}

static void note_breach(const struct paths *paths, struct breach *breach, uint32_t from)
{
	const struct vertex *vertices = paths->graph->vertices;
	bool intrudes = paths->toll[from] >= TOLL_INTRUSION;

	/* An intrusion is the more telling example. */
	if (!breach->switch_pairs++ || (intrudes && !breach->owner)) {
		uint32_t via = toll_switch(paths, from, intrudes ? TOLL_INTRUSION : TOLL_STRAY);

		breach->from = vertices[from].node;
		breach->to = vertices[paths->target].node;
		breach->via = vertices[via].node;
		breach->owner = paths->owner[via];
	}
}

static void check_routes_to(struct search *search, struct site to)
{
	struct paths *paths = search->paths;
	struct breach *breach = &search->breaches[to.tenant];
	size_t shared = search->policy->partition_count;

	for (size_t i = search->first_site[to.tenant]; i < search->first_site[to.tenant + 1]; i++)
		if (paths->toll[search->by_tenant[i].vertex])
			note_breach(paths, breach, search->by_tenant[i].vertex);
	/* A tenant cannot be asked to reserve spines beside every server that it may hear from. */
	for (size_t i = search->first_site[shared]; i < search->site_count; i++) {
		struct site own = { search->by_tenant[i].vertex, to.tenant };

		if (paths->toll[own.vertex] >= TOLL_INTRUSION &&
		    !bsearch(&own, search->by_switch, search->site_count, sizeof(own),
			     compare_by_switch))
			note_breach(paths, breach, own.vertex);
	}
}

static void check_all_routes(struct search *search)
{
	struct paths *paths = search->paths;
	const struct partition *chosen = NULL;

	paths->target = NO_INDEX;
	for (size_t i = 0; i < search->site_count; i++) {
		struct site to = search->by_switch[i];
		bool new_target = to.vertex != paths->target;

		if (to.tenant == search->policy->partition_count)
			continue;
		const struct partition *holder =
			spine_holder(&search->policy->partitions[to.tenant]);

		if (new_target)
			paths_find(paths, to.vertex);
		if (new_target || holder != chosen)
			paths_choose(paths, holder);
		chosen = holder;
		check_routes_to(search, to);
	}
}

static bool has_lost_all_spines(const struct graph *graph, const struct partition *tenant)
{
	for (size_t i = 0; i < tenant->spine_count; i++)
		if (graph_find(graph, tenant->spines[i]->guid) != NO_INDEX)
			return false;
	return tenant->spine_count > 0;
}

int find_breaches(struct paths *paths, const struct decisions *decisions, struct breaches *breaches)
{
	const struct graph *graph = paths->graph;
	const struct policy *policy = decisions->policy;
	size_t ports = graph->fabric->endport_count;
	struct search search = {
		.paths = paths,
		.policy = policy,
		.by_switch = arena_array(graph->arena, ports, sizeof(struct site)),
		.by_tenant = arena_array(graph->arena, ports, sizeof(struct site)),
		.first_site =
			arena_array(graph->arena, policy->partition_count + 2, sizeof(size_t)),
		.breaches =
			arena_array(graph->arena, policy->partition_count, sizeof(struct breach)),
	};

	if (!search.by_switch || !search.by_tenant || !search.first_site || !search.breaches)
		return -ENOMEM;
	if (paths->any_reserved) {
		list_sites(&search, decisions);
		check_all_routes(&search);
	}
	for (size_t i = 0; i < policy->partition_count; i++) {
		struct breach *breach = &search.breaches[i];

		breach->tenant = &policy->partitions[i];
		if (breach->switch_pairs || has_lost_all_spines(graph, breach->tenant))
			array_add(breaches, *breach);
	}
	return breaches->failed ? -ENOMEM : 0;
}

void breach_describe(const struct policy *policy, const struct breach *breach, struct buf *out)
{
	if (!breach->via) {
		buf_printf(out, "none of the spines of tenant \"%s\" is on the fabric",
			   breach->tenant->name);
		return;
	}
	buf_printf(out, "routes to tenant \"%s\" from ", breach->tenant->name);
	switch_name(policy, breach->from, out);
	buf_puts(out, " to ");
	switch_name(policy, breach->to, out);
	buf_puts(out, " have to cross ");
	switch_name(policy, breach->via, out);
	if (breach->owner)
		buf_printf(out, ", which is reserved for \"%s\"", breach->owner->name);
	else
		buf_puts(out, ", which is not one of its spines");
	buf_printf(out, ", as %s joins the two",
		   breach->tenant->spine_count ? "no spine of its own" : "no unreserved spine");
	if (breach->switch_pairs > 1)
		buf_printf(out, " (%zu pairs of switches are affected)", breach->switch_pairs);
}
