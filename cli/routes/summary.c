/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns a survey of the routes into the command's result. */
#include <stdlib.h>

#include "cli/routes/routes.h"
#include "lib/base/text.h"

/* A link that carries routes. */
struct used_link {
	uint32_t link;
	uint64_t routes;
	const struct link_use *uses;
	size_t use_count;
	uint16_t shared_lanes; /* a bit for each VL that more than one tenant is on */
};

struct tenant_totals {
	uint32_t ports;
	uint32_t links;
	uint32_t shared_links;
	uint32_t shared_lanes;
	uint32_t foreign_links;
};

struct summary {
	const struct routes *routes;
	const struct graph *graph;
	struct used_link *links;
	uint32_t used_links;
	uint32_t shared_links;
	uint32_t links_with_shared_lane;
	struct tenant_totals *tenants; /* as policy.partitions */
};

/* "leaf01/7", and "dgx01:mlx5_0" for an HCA. */
static json_t *routes_port_name(const struct routes *routes, const struct fabric_port *port)
{
	struct buf name = { 0 };

	if (port->node->type == NODE_SWITCH)
		cabling_name(routes->decisions->policy, port, &name);
	else
		policy_port_name(routes->decisions->policy, port->guid, &name);
	return json_take_text(&name);
}

static json_t *routes_switch_name(const struct routes *routes, uint32_t vertex)
{
	struct buf name = { 0 };

	switch_name(routes->decisions->policy, routes->forwarding.graph->vertices[vertex].node,
		    &name);
	return json_take_text(&name);
}

static uint8_t lane_of(const struct summary *summary, const struct link_use *use)
{
	return summary->routes->forwarding.lanes[use->link][use->tenant->sl % SERVICE_LEVELS];
}

static struct tenant_totals *totals_of(const struct summary *summary,
				       const struct partition *tenant)
{
	return &summary->tenants[tenant - summary->routes->decisions->policy->partitions];
}

static void count_link(struct summary *summary, struct used_link *link,
		       const struct partition *owner)
{
	uint16_t lanes = 0;

	for (size_t i = 0; i < link->use_count; i++) {
		uint16_t lane = (uint16_t)(1U << lane_of(summary, &link->uses[i]));

		link->shared_lanes |= lanes & lane;
		lanes |= lane;
	}
	summary->shared_links += link->use_count > 1;
	summary->links_with_shared_lane += link->shared_lanes != 0;
	for (const struct link_use *use = link->uses; use < link->uses + link->use_count; use++) {
		struct tenant_totals *totals = totals_of(summary, use->tenant);

		totals->links++;
		totals->shared_links += link->use_count > 1;
		totals->shared_lanes += link->shared_lanes >> lane_of(summary, use) & 1;
		totals->foreign_links += owner && owner != use->tenant;
	}
}

static bool count_all(struct summary *summary, const struct route_analysis *survey)
{
	const struct decisions *decisions = summary->routes->decisions;
	const struct graph *graph = summary->graph;
	const struct partition **owners = graph_owners(graph, decisions->policy);
	size_t use_count = survey->uses.count, next = 0;
	const struct link_use *uses = survey->uses.items;

	if (!owners)
		return false;
	for (size_t i = 0; i < decisions->count; i++)
		if (decisions->ports[i].tenant && decisions->ports[i].seen)
			totals_of(summary, decisions->ports[i].tenant)->ports++;
	for (uint32_t l = 0; l < graph->link_count; l++) {
		struct used_link link = { .link = l, .routes = survey->routes[l] };

		for (; next < use_count && uses[next].link == l; next++)
			if (!link.use_count++)
				link.uses = &uses[next];
		if (link.use_count)
			count_link(summary, &link, owners[link_from(graph, l)]);
		if (link.routes || link.use_count)
			summary->links[summary->used_links++] = link;
	}
	return true;
}

static int compare_by_heat(const void *left, const void *right)
{
	const struct used_link *a = left, *b = right;

	return a->routes != b->routes ? COMPARE(b->routes, a->routes) : COMPARE(a->link, b->link);
}

static int compare_by_sharing(const void *left, const void *right)
{
	const struct used_link *a = left, *b = right;

	return a->use_count != b->use_count ? COMPARE(b->use_count, a->use_count) :
					      compare_by_heat(a, b);
}

static json_t *link_ends(const struct summary *summary, uint32_t l)
{
	const struct graph *graph = summary->graph;
	const struct fabric_port *port =
		&graph->vertices[link_from(graph, l)].node->ports[graph->links[l].port];

	return json_pack("{so so}", "from", routes_port_name(summary->routes, port), "to",
			 routes_port_name(summary->routes, port->peer));
}

static json_t *link_to_json(const struct summary *summary, const struct used_link *link)
{
	json_t *object = link_ends(summary, link->link), *tenants = json_array();

	for (size_t i = 0; i < link->use_count; i++)
		tenants = json_append(tenants,
				      json_pack("{ss sI si}", "name", link->uses[i].tenant->name,
						"routes", (json_int_t)link->uses[i].routes, "lane",
						lane_of(summary, &link->uses[i])));
	object = json_with(object, "routes", json_integer((json_int_t)link->routes));
	object = json_with(object, "shares_lane", json_boolean(link->shared_lanes));
	return json_with(object, "tenants", tenants);
}

static json_t *list_links(const struct summary *summary, int (*compare)(const void *, const void *),
			  size_t count, size_t limit)
{
	json_t *list = json_array();

	qsort(summary->links, summary->used_links, sizeof(struct used_link), compare);
	for (size_t i = 0; i < count && i < limit; i++)
		list = json_append(list, link_to_json(summary, &summary->links[i]));
	return list;
}

static json_t *list_tenants(const struct summary *summary)
{
	const struct policy *policy = summary->routes->decisions->policy;
	json_t *list = json_array();

	for (size_t i = 0; i < policy->partition_count; i++) {
		const struct tenant_totals *totals = &summary->tenants[i];
		json_t *row = json_pack(
			"{so so so so so so}", "name", json_text(policy->partitions[i].name),
			"ports", json_integer(totals->ports), "links", json_integer(totals->links),
			"shared_links", json_integer(totals->shared_links), "shared_lanes",
			json_integer(totals->shared_lanes), "foreign_links",
			json_integer(totals->foreign_links));

		if (policy->partitions[i].kind == PARTITION_TENANT)
			list = json_append(list, row);
		else
			json_decref(row);
	}
	return list;
}

static json_t *loop_to_json(const struct summary *summary, const struct credit_loop *loop)
{
	json_t *list = loop->count ? json_array() : json_null();

	for (size_t i = 0; i < loop->count; i++)
		list = json_append(list, link_ends(summary, loop->items[i]));
	return list;
}

static json_t *list_dead_ends(const struct routes *routes, const struct route_analysis *survey)
{
	json_t *list = json_array();

	for (size_t i = 0; i < survey->dead_end_count; i++) {
		const struct dead_end *end = &survey->dead_ends[i];
		struct route_hops hops = { 0 };
		uint32_t stop;
		const char *problem = trace_route(&routes->forwarding, end->from, end->to, end->lid,
						  &hops, &stop);

		array_free(&hops);
		list = json_append(list,
				   json_pack("{so so si so ss?}", "from",
					     routes_switch_name(routes, end->from), "to",
					     routes_port_name(routes, end->to), "lid", end->lid,
					     "stops_at", routes_switch_name(routes, stop),
					     "problem", problem));
	}
	return list;
}

json_t *summarise_routes(const struct routes *routes, const struct route_analysis *survey,
			 size_t limit)
{
	const struct graph *graph = routes->forwarding.graph;
	struct summary summary = {
		.routes = routes,
		.graph = graph,
		.links = arena_array(graph->arena, graph->link_count, sizeof(struct used_link)),
		.tenants = arena_array(graph->arena, routes->decisions->policy->partition_count,
				       sizeof(struct tenant_totals)),
	};

	if (!summary.links || !summary.tenants || !count_all(&summary, survey))
		return NULL;

	json_t *object = json_object();

	object = json_with(object, "switches", json_integer(graph->count));
	object = json_with(object, "hosts", json_integer(survey->hosts));
	object = json_with(object, "links", json_integer(graph->link_count));
	object =
		json_with(object, "complete",
			  json_boolean(!survey->missing_host_routes && !survey->hosts_without_lid));
	object = json_with(object, "hosts_without_lid", json_integer(survey->hosts_without_lid));
	object = json_with(object, "missing_routes",
			   json_integer((json_int_t)survey->missing_host_routes));
	object = json_with(object, "missing_switch_routes",
			   json_integer((json_int_t)survey->missing_switch_routes));
	object = json_with(object, "dead_ends", list_dead_ends(routes, survey));
	object = json_with(object, "credit_loop", loop_to_json(&summary, &survey->host_loop));
	object = json_with(object, "switch_credit_loop",
			   loop_to_json(&summary, &survey->switch_loop));
	object = json_with(object, "shared_links", json_integer(summary.shared_links));
	object = json_with(object, "shared_lanes", json_integer(summary.links_with_shared_lane));
	object = json_with(object, "tenants", list_tenants(&summary));
	object = json_with(object, "shared",
			   list_links(&summary, compare_by_sharing, summary.shared_links, limit));
	return json_with(object, "hottest",
			 list_links(&summary, compare_by_heat, summary.used_links, limit));
}

static json_t *hop_to_json(const struct routes *routes, const struct fabric_port *port,
			   unsigned int sl)
{
	const struct graph *graph = routes->forwarding.graph;
	uint32_t l = graph->vertices[graph->vertex_of[port->node->index]].link_at[port->number];

	return json_pack("{so so so}", "from", routes_port_name(routes, port), "to",
			 port->peer ? routes_port_name(routes, port->peer) : json_null(), "lane",
			 l == NO_INDEX ? json_null() :
					 json_integer(routes->forwarding.lanes[l][sl]));
}

/* Between a tenant and a service, traffic takes the service's level. */
static unsigned int service_level(const struct decisions *decisions, const struct fabric_port *from,
				  const struct fabric_port *to)
{
	uint16_t pkey = pkeys_reach(decisions_find(decisions, from->guid)->pkeys,
				    decisions_find(decisions, to->guid)->pkeys);
	const struct partition *partition = pkey ? policy_find_pkey(decisions->policy, pkey) : NULL;

	return partition ? partition->sl % SERVICE_LEVELS : 0;
}

json_t *describe_path(const struct routes *routes, const struct fabric_port *from,
		      const struct fabric_port *to)
{
	uint32_t stop = graph_last_switch(routes->forwarding.graph, from, NULL);
	unsigned int sl = service_level(routes->decisions, from, to);
	json_t *list = json_array();
	struct route_hops hops = { 0 };
	const char *problem;

	if (stop == NO_INDEX)
		problem = from->peer == to ? NULL : "the source is not cabled to a switch";
	else if (!to->lid)
		problem = "the destination has no LID";
	else
		problem = trace_route(&routes->forwarding, stop, to, to->lid, &hops, &stop);
	if (hops.failed)
		list = json_append(list, NULL);
	for (size_t i = 0; i < hops.count; i++)
		list = json_append(list, hop_to_json(routes, hops.items[i], sl));
	array_free(&hops);

	json_t *object = json_object();

	object = json_with(object, "from", routes_port_name(routes, from));
	object = json_with(object, "to", routes_port_name(routes, to));
	object = json_with(object, "lid", json_integer(to->lid));
	object = json_with(object, "sl", json_integer(sl));
	object = json_with(object, "hops", list);
	object = json_with(object, "arrives", json_boolean(!problem));
	object = json_with(object, "stops_at",
			   problem && stop != NO_INDEX ? routes_switch_name(routes, stop) :
							 json_null());
	return json_with(object, "problem", json_text(problem));
}
