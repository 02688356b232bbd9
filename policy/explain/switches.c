/* SPDX-License-Identifier: BSD-2-Clause */
/* The switches of the inventory and of the fabric, and who is on each. */
#include <errno.h>

#include "lib/base/text.h"
#include "policy/explain.h"
#include "policy/routing/graph.h"

struct names ARRAY_OF(const char *);

struct switch_row {
	uint64_t guid; /* first, for compare_guids() */
	const struct inventory_switch *known;
	const struct fabric_node *node;
	struct names hosts;
	struct names tenants;
	struct guids absent; /* the ports that are pinned to it and not on the fabric */
};

struct switch_rows ARRAY_OF(struct switch_row);

struct listing {
	const struct decisions *decisions;
	const struct view *view;
	const struct graph *graph; /* NULL without a fabric */
	bool has_levels;
};

static void list_switches(const struct decisions *decisions, struct switch_rows *rows)
{
	const struct policy *policy = decisions->policy;
	const struct fabric *fabric = decisions->fabric;

	for (size_t i = 0; i < policy->switch_count; i++) {
		uint64_t guid = policy->switches[i].guid;

		array_add(rows, (struct switch_row){
					guid, &policy->switches[i],
					.node = fabric ? fabric_find_node(fabric, guid) : NULL });
	}
	for (size_t i = 0; fabric && i < fabric->node_count; i++) {
		const struct fabric_node *node = fabric->nodes[i];

		if (node->type == NODE_SWITCH && !policy_find_switch(policy, node->guid))
			array_add(rows, (struct switch_row){ node->guid, .node = node });
	}
	array_sort(rows, compare_guids);
}

/* A port counts where it is cabled, or else where it is pinned. */
static void place_port(const struct decision *decision, struct switch_rows *rows)
{
	const struct fabric_port *edge = decision->seen ? fabric_edge_port(decision->seen) : NULL;
	const struct inventory_port *port = decision->port;
	struct switch_row *row;

	if (!port || (!edge && !port->at))
		return;
	row = array_find(rows, edge ? &edge->node->guid : &port->at->guid, compare_guids);
	if (!row)
		return;
	if (port->host)
		array_add(&row->hosts, port->host->name);
	if (port->tenant)
		array_add(&row->tenants, port->tenant->name);
	if (!decision->seen)
		array_add(&row->absent, port->guid);
}

static json_t *each_once(struct names *names)
{
	json_t *list = names->failed ? NULL : json_array();

	array_sort(names, name_compare_items);
	for (size_t i = 0; i < names->count; i++)
		if (!i || names->items[i] != names->items[i - 1])
			list = json_append(list, json_text(names->items[i]));
	return list;
}

static json_t *integer_if(bool known, json_int_t value)
{
	return known ? json_integer(value) : json_null();
}

static json_t *add_links(json_t *object, const struct listing *listing,
			 const struct fabric_node *node)
{
	const struct graph *graph = listing->graph;
	const struct vertex *vertex = node && node->type == NODE_SWITCH ?
					      &graph->vertices[graph->vertex_of[node->index]] :
					      NULL;
	const struct view_port *own =
		vertex && listing->view ? view_find(listing->view, node->ports[0].guid) : NULL;
	bool has_level = vertex && listing->has_levels;
	uint32_t level = has_level ? vertex->level : 0, up = 0;
	const char *role = level == 0 ? "leaf" : level == 1 ? "spine" : "core";

	for (unsigned int n = 1; vertex && n <= node->port_count; n++)
		up += node->ports[n].peer != NULL;
	object = json_with(object, "present", graph ? json_boolean(vertex) : json_null());
	object = json_with(object, "description", json_text(vertex ? node->description : NULL));
	object = json_with(object, "lid", integer_if(own && own->lid, own ? own->lid : 0));
	object = json_with(object, "level", integer_if(has_level, level));
	object = json_with(object, "role", json_text(has_level ? role : NULL));
	object = json_with(object, "port_count", integer_if(vertex, vertex ? node->port_count : 0));
	object = json_with(object, "ports_up", integer_if(vertex, up));
	return json_with(object, "switch_links",
			 integer_if(vertex, vertex ? vertex->end_link - vertex->first_link : 0));
}

static json_t *row_to_json(const struct listing *listing, struct switch_row *row)
{
	json_t *absent = row->absent.failed ? NULL : json_array();
	json_t *object = json_pack("{so so so}", "name",
				   row->known ? json_text(row->known->name) : json_guid(row->guid),
				   "guid", json_guid(row->guid), "defined_at",
				   row->known ? explain_place(row->known->place) : json_null());

	for (size_t i = 0; listing->graph && i < row->absent.count; i++)
		absent = json_append(absent, explain_port_name(listing->decisions->policy,
							       row->absent.items[i]));
	object = add_links(object, listing, row->node);
	object = json_with(object, "hosts", each_once(&row->hosts));
	object = json_with(object, "tenants", each_once(&row->tenants));
	return json_with(object, "absent_ports", absent);
}

/* Those that the inventory lacks come last. */
static int compare_rows(const void *left, const void *right)
{
	const struct switch_row *a = left, *b = right;

	if (a->known && b->known)
		return name_compare(a->known->name, b->known->name);
	return a->known == b->known ? COMPARE(a->guid, b->guid) : COMPARE(!a->known, !b->known);
}

json_t *explain_switches(const struct decisions *decisions, const struct view *view)
{
	struct graph *graph = decisions->fabric ? graph_new(decisions->fabric) : NULL;
	int error = graph ? graph_find_levels(graph, &decisions->policy->routing) : 0;
	struct listing listing = { decisions, view, graph, graph && !error };
	struct switch_rows rows = { 0 };
	json_t *list = NULL;

	list_switches(decisions, &rows);
	for (size_t i = 0; i < decisions->count; i++)
		place_port(&decisions->ports[i], &rows);
	array_sort(&rows, compare_rows);
	if (!rows.failed && error != -ENOMEM && (graph || !decisions->fabric))
		list = json_array();
	array_for_each(row, &rows) {
		if (list)
			list = json_append(list, row_to_json(&listing, row));
		array_free(&row->hosts);
		array_free(&row->tenants);
		array_free(&row->absent);
	}
	array_free(&rows);
	graph_free(graph);
	return list;
}
