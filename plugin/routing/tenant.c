/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs the route planner when OpenSM asks the `tenant` routing engine for tables. */
#include "plugin/routing/tenant.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "plugin/routing/subnet.h"
#include "policy/routing/breach.h"
#include "policy/routing/graph.h"
#include "policy/routing/paths.h"
#include "policy/routing/planner.h"
#include "policy/routing/routing.h"

/* What one routing was worked out from. */
struct routed_fabric {
	struct decisions *decisions;
	struct fabric *fabric;
	struct graph *graph;
	struct paths *paths;
	uint32_t *multicast_tree;
};

struct tenant_engine {
	osm_opensm_t *osm;
	struct routed_fabric current; /* under OpenSM's lock */

	pthread_mutex_t lock; /* for the rest; nothing else is taken under it */
	struct decisions *requested;
	bool tables_are_ours;
	struct routing_outcome outcome;
};

static void release_graph(struct routed_fabric *routed)
{
	graph_free(routed->graph);
	fabric_unref(routed->fabric);
	*routed = (struct routed_fabric){ .decisions = routed->decisions };
}

static void release(struct routed_fabric *routed)
{
	release_graph(routed);
	decisions_unref(routed->decisions);
	routed->decisions = NULL;
}

static int map_subnet(struct routed_fabric *routed, osm_subn_t *subnet, bool healthy_only)
{
	const struct policy *policy = routed->decisions->policy;
	int error;

	release_graph(routed);
	routed->fabric = routing_read_subnet(subnet, healthy_only);
	routed->graph = routed->fabric ? graph_new(routed->fabric) : NULL;
	error = routed->graph ? graph_order(routed->graph, &policy->routing) : -ENOMEM;
	if (error)
		return error;
	routed->paths = paths_new(routed->graph, policy);
	routed->multicast_tree = routed->paths ? plan_multicast_tree(routed->paths) : NULL;
	return routed->multicast_tree ? 0 : -ENOMEM;
}

static uint64_t count_changes(const struct switch_tables *tables, uint32_t count, uint32_t lids)
{
	uint64_t changed = 0;

	for (uint32_t v = 0; v < count; v++)
		if (memcmp(tables[v].planned, tables[v].previous, lids) != 0)
			for (uint32_t lid = 1; lid < lids; lid++)
				changed += tables[v].planned[lid] != tables[v].previous[lid];
	return changed;
}

static int fill_tables(struct routed_fabric *routed, osm_subn_t *subnet, bool keep_routes,
		       uint64_t *changed)
{
	const struct graph *graph = routed->graph;
	struct switch_tables *tables = arena_array(graph->arena, graph->count, sizeof(*tables));
	struct route_request request = { routed->decisions, tables, MAX_UNICAST_LID + 1,
					 keep_routes };
	int error;

	if (!tables)
		return -ENOMEM;
	for (uint32_t v = 0; v < graph->count; v++) {
		const osm_switch_t *sw = routing_switch(subnet, &graph->vertices[v]);

		if (!sw || !sw->new_lft || !sw->lft)
			return -ENOTCONN;
		/* A routing engine that gave up before this one may have left entries behind. */
		memset(sw->new_lft, NO_ROUTE, sw->lft_size);
		tables[v] = (struct switch_tables){ sw->new_lft, sw->lft };
		if (sw->max_lid_ho < request.lid_count)
			request.lid_count = sw->max_lid_ho + 1U;
	}
	error = plan_routes(routed->paths, &request);
	*changed = count_changes(tables, graph->count, request.lid_count);
	return error;
}

static json_t *list_breaches(const struct routed_fabric *routed)
{
	struct breaches breaches = { 0 };
	struct buf text = { 0 };
	json_t *list =
		find_breaches(routed->paths, routed->decisions, &breaches) ? NULL : json_array();

	array_for_each(breach, &breaches) {
		buf_reset(&text);
		breach_describe(routed->decisions->policy, breach, &text);
		list = json_append(list,
				   json_pack("{so so}", "tenant", json_text(breach->tenant->name),
					     "message", json_text(buf_text(&text))));
	}
	array_free(&breaches);
	buf_free(&text);
	return list;
}

static int route(struct tenant_engine *self, struct routed_fabric *next, bool tables_are_ours,
		 struct routing_outcome *outcome)
{
	osm_subn_t *subnet = &self->osm->subn;
	int error = next->decisions ? map_subnet(next, subnet, true) : -ENOMEM;

	/* A cable with errors is better than none. */
	if (error == -ENOTCONN)
		error = map_subnet(next, subnet, false);
	if (error)
		return error;
	outcome->breaches = list_breaches(next);
	if (!outcome->breaches)
		return -ENOMEM;
	return fill_tables(next, subnet,
			   tables_are_ours && !subnet->coming_out_of_standby &&
				   routes_are_worth_keeping(self->current.paths, next->paths),
			   &outcome->entries_changed);
}

static int build_tables(void *context)
{
	struct tenant_engine *self = context;
	struct routing_outcome outcome = { 0 };
	struct routed_fabric next = { 0 };
	int64_t start = clock_monotonic();
	bool tables_are_ours;

	pthread_mutex_lock(&self->lock);
	next.decisions = decisions_ref(self->requested);
	tables_are_ours = self->tables_are_ours && self->current.paths;
	pthread_mutex_unlock(&self->lock);

	outcome.error = route(self, &next, tables_are_ours, &outcome);
	release(&self->current);
	if (outcome.error) {
		release(&next);
		json_decref(outcome.breaches);
		outcome.breaches = NULL;
	}
	self->current = next;
	outcome.time = clock_monotonic() - start;

	pthread_mutex_lock(&self->lock);
	json_decref(self->outcome.breaches);
	self->outcome = outcome;
	self->tables_are_ours = !outcome.error;
	pthread_mutex_unlock(&self->lock);
	return outcome.error ? -1 : 0;
}

/* With multicast trees of our own, only OpenSM's routing dumps need its tables of hop counts. */
static int build_hop_tables(void *context)
{
	const struct tenant_engine *self = context;

	return osm_log_is_active(&self->osm->log, OSM_LOG_ROUTING) ? 1 : 0;
}

static ib_api_status_t build_multicast_tree(void *context, osm_mgrp_box_t *group)
{
	struct tenant_engine *self = context;

	if (!self->current.graph)
		return IB_ERROR;
	return routing_set_multicast(&self->osm->subn, self->current.graph,
				     self->current.multicast_tree, group);
}

int tenant_engine_setup(struct osm_routing_engine *callbacks, osm_opensm_t *osm)
{
	(void)osm;
	callbacks->build_lid_matrices = build_hop_tables;
	callbacks->ucast_build_fwd_tables = build_tables;
	callbacks->mcast_build_stree = build_multicast_tree;
	return 0;
}

struct tenant_engine *tenant_engine_new(osm_opensm_t *osm)
{
	const external_routing_engine_module_t module = { TENANT_ENGINE, tenant_engine_setup,
							  NULL };
	struct tenant_engine *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->osm = osm;
	pthread_mutex_init(&self->lock, NULL);
	if (osm_register_external_routing_engine(osm, &module, self) == CL_SUCCESS)
		return self;
	tenant_engine_free(self);
	return NULL;
}

void tenant_engine_free(struct tenant_engine *self)
{
	release(&self->current);
	decisions_unref(self->requested);
	json_decref(self->outcome.breaches);
	pthread_mutex_destroy(&self->lock);
	free(self);
}

void tenant_engine_request(struct tenant_engine *self, struct decisions *decisions)
{
	struct decisions *old;

	pthread_mutex_lock(&self->lock);
	old = self->requested;
	self->requested = decisions_ref(decisions);
	pthread_mutex_unlock(&self->lock);
	decisions_unref(old);
}

void tenant_engine_forget(struct tenant_engine *self)
{
	pthread_mutex_lock(&self->lock);
	self->tables_are_ours = false;
	pthread_mutex_unlock(&self->lock);
}

struct routing_outcome tenant_engine_outcome(struct tenant_engine *self)
{
	struct routing_outcome outcome;

	pthread_mutex_lock(&self->lock);
	outcome = self->outcome;
	json_incref(outcome.breaches);
	pthread_mutex_unlock(&self->lock);
	return outcome;
}
