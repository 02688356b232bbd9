/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The conditions under which ftree gives up, as of OpenSM 3.3.23 and 3.3.24. It ranks switches by
 * their distance from the roots, and wants all HCAs on one rank. With no roots file it takes the
 * switches furthest from any HCA for roots, and also wants each rank cabled alike.
 */
#include "policy/routing/ftree.h"

#include <byteswap.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "policy/routing/graph.h"

#define MIN_RANKS 2
#define MAX_RANKS 8
#define ROOTS_SHOWN 256

enum verdict {
	ACCEPTED,
	REFUSED,
	DOUBTFUL, /* it depends on the order in which ftree happens to look */
};

/* How a switch is cabled. A group is the cables to one neighbour. */
struct shape {
	uint32_t groups_up;
	uint32_t groups_down;
	uint32_t thinnest_up;
	uint32_t thickest_up;
};

struct trial {
	const struct policy *policy;
	struct graph *graph;
	uint32_t *rank;
	uint32_t *queue;
	uint32_t *cables; /* by neighbour; all zero between uses */
	bool *has_hcas;
	struct shape *shapes;
	struct buf reason;
};

static enum verdict refuse(struct trial *trial, const char *reason)
{
	buf_puts(&trial->reason, reason);
	return REFUSED;
}

static void name(struct trial *trial, uint32_t v)
{
	switch_name(trial->policy, trial->graph->vertices[v].node, &trial->reason);
}

/* The conditions that no choice of roots changes. */
static enum verdict examine_hcas(struct trial *trial)
{
	const struct fabric *fabric = trial->graph->fabric;
	const struct fabric_node *first_hca = NULL;
	bool several_hcas = false;

	if (trial->graph->count < 2)
		return refuse(trial, "it needs at least two switches");
	for (size_t i = 0; i < fabric->endport_count; i++) {
		const struct fabric_port *port = fabric->endports[i];

		if (port->node->type != NODE_CA || !port->peer)
			continue;
		if (port->lmc)
			return refuse(trial, "it does not support an LMC above 0");
		if (port->peer->node->type == NODE_CA)
			return refuse(trial, "two cards are cabled to each other");
		if (port->peer->node->type == NODE_SWITCH)
			trial->has_hcas[trial->graph->vertex_of[port->peer->node->index]] = true;
		if (!first_hca)
			first_hca = port->node;
		several_hcas |= port->node != first_hca;
	}
	return several_hcas ? ACCEPTED : refuse(trial, "it needs at least two cards");
}

static uint32_t highest_rank(const struct trial *trial)
{
	uint32_t highest = 0;

	for (uint32_t v = 0; v < trial->graph->count; v++)
		if (trial->rank[v] != NO_INDEX && trial->rank[v] > highest)
			highest = trial->rank[v];
	return highest;
}

static void guess_roots(struct trial *trial)
{
	for (uint32_t v = 0; v < trial->graph->count; v++)
		trial->rank[v] = trial->has_hcas[v] ? 0 : NO_INDEX;
	graph_spread(trial->graph, trial->rank, trial->queue);

	uint32_t furthest = highest_rank(trial);

	for (uint32_t v = 0; v < trial->graph->count; v++)
		trial->rank[v] = trial->rank[v] == furthest ? 0 : NO_INDEX;
}

/* Returns whether any of them is on the fabric. */
static bool take_policy_roots(struct trial *trial)
{
	const struct routing_choice *choice = &trial->policy->routing;
	bool any = false;

	memset(trial->rank, 0xff, trial->graph->count * sizeof(uint32_t));
	for (size_t i = 0; i < choice->root_count; i++) {
		uint32_t v = graph_find(trial->graph, choice->roots[i]->guid);

		if (v != NO_INDEX) {
			trial->rank[v] = 0;
			any = true;
		}
	}
	return any;
}

static enum verdict rank_from_roots(struct trial *trial)
{
	uint32_t leaf = NO_INDEX;

	graph_spread(trial->graph, trial->rank, trial->queue);
	if (!highest_rank(trial))
		return refuse(trial, "every switch is a root or has cards, as with SHARP");
	for (uint32_t v = 0; v < trial->graph->count; v++) {
		if (!trial->has_hcas[v] || trial->rank[v] == NO_INDEX)
			continue;
		if (leaf == NO_INDEX)
			leaf = v;
		if (trial->rank[v] != trial->rank[leaf]) {
			name(trial, leaf);
			buf_puts(&trial->reason, " and ");
			name(trial, v);
			return refuse(trial, " both have cards, but are on different levels");
		}
	}
	if (leaf == NO_INDEX || trial->rank[leaf] + 1 < MIN_RANKS ||
	    trial->rank[leaf] + 1 > MAX_RANKS)
		return refuse(trial, "the cards must be one to seven levels below the roots");
	return ACCEPTED;
}

static struct shape measure(struct trial *trial, uint32_t v)
{
	const struct vertex *vertex = &trial->graph->vertices[v];
	const struct link *links = trial->graph->links;
	struct shape shape = { .thinnest_up = UINT32_MAX };

	for (uint32_t l = vertex->first_link; l < vertex->end_link; l++)
		trial->cables[links[l].to]++;
	for (uint32_t l = vertex->first_link; l < vertex->end_link; l++) {
		uint32_t to = links[l].to, cables = trial->cables[to];

		trial->cables[to] = 0;
		shape.groups_down += cables && trial->rank[to] > trial->rank[v];
		if (!cables || trial->rank[to] >= trial->rank[v])
			continue;
		shape.groups_up++;
		if (cables < shape.thinnest_up)
			shape.thinnest_up = cables;
		if (cables > shape.thickest_up)
			shape.thickest_up = cables;
	}
	return shape;
}

static enum verdict refuse_unlike(struct trial *trial, uint32_t a, uint32_t b, bool up)
{
	uint32_t a_count = up ? trial->shapes[a].groups_up : trial->shapes[a].groups_down;
	uint32_t b_count = up ? trial->shapes[b].groups_up : trial->shapes[b].groups_down;
	uint32_t fewer = a_count < b_count ? a_count : b_count;

	name(trial, a_count < b_count ? a : b);
	buf_printf(&trial->reason, " lacks %s: it is cabled to %u switch%s %s it, and ",
		   up ? "an uplink" : "a downlink", fewer, fewer == 1 ? "" : "es",
		   up ? "above" : "below");
	name(trial, a_count < b_count ? b : a);
	buf_printf(&trial->reason, " to %u", a_count + b_count - fewer);
	return REFUSED;
}

/* ftree compares each switch with the first of its rank, by GUID in network byte order. */
static void measure_all(struct trial *trial, uint32_t model[MAX_RANKS])
{
	const struct vertex *vertices = trial->graph->vertices;

	memset(model, 0xff, MAX_RANKS * sizeof(*model));
	for (uint32_t v = 0; v < trial->graph->count; v++) {
		uint32_t rank = trial->rank[v];

		if (rank >= MAX_RANKS)
			continue;
		trial->shapes[v] = measure(trial, v);
		if (model[rank] == NO_INDEX ||
		    bswap_64(vertices[v].node->guid) < bswap_64(vertices[model[rank]].node->guid))
			model[rank] = v;
	}
}

static enum verdict check_symmetry(struct trial *trial)
{
	uint32_t model[MAX_RANKS], odd_below = NO_INDEX, uneven = NO_INDEX;
	uint32_t leaf_rank = highest_rank(trial);
	enum verdict verdict = DOUBTFUL;

	measure_all(trial, model);
	for (uint32_t v = 0; v < trial->graph->count; v++) {
		if (trial->rank[v] >= MAX_RANKS)
			continue;
		uint32_t like = model[trial->rank[v]];
		const struct shape *own = &trial->shapes[v], *wanted = &trial->shapes[like];

		if (trial->has_hcas[v] && trial->rank[v] != leaf_rank) {
			name(trial, v);
			return refuse(trial, " has cards, but is not on the lowest level");
		}
		if (own->groups_up != wanted->groups_up)
			return refuse_unlike(trial, v, like, true);
		if (own->groups_down != wanted->groups_down)
			odd_below = v;
		if (!own->groups_up || verdict == REFUSED)
			continue;
		/* Only one of the model's own groups counts. */
		if (wanted->thinnest_up != wanted->thickest_up) {
			uneven = like;
		} else if (own->thinnest_up != own->thickest_up ||
			   own->thickest_up != wanted->thickest_up) {
			uneven = own->thinnest_up < wanted->thinnest_up ? v : like;
			verdict = REFUSED;
		}
	}
	if (odd_below != NO_INDEX)
		return refuse_unlike(trial, odd_below, model[trial->rank[odd_below]], false);
	if (uneven == NO_INDEX)
		return ACCEPTED;
	name(trial, uneven);
	buf_puts(&trial->reason, " lacks an uplink: it has fewer parallel cables than others have");
	return verdict;
}

/* Appends the switches of rank 0, as the policy would list them. */
static void list_roots(struct trial *trial, struct buf *out)
{
	struct graph *graph = trial->graph;
	const char **names = arena_array(graph->arena, graph->count, sizeof(char *));
	size_t count = 0;

	for (uint32_t v = 0; names && v < graph->count; v++) {
		if (trial->rank[v] != 0)
			continue;
		buf_reset(&trial->reason);
		name(trial, v);
		names[count] = arena_strdup(graph->arena, buf_text(&trial->reason));
		count += names[count] != NULL;
	}
	if (count)
		qsort(names, count, sizeof(*names), name_compare_items);
	for (size_t i = 0; i < count && i < ROOTS_SHOWN; i++)
		buf_printf(out, "%s\"%s\"", i ? ", " : "", names[i]);
	if (count > ROOTS_SHOWN)
		buf_printf(out, " and the other %zu of that level", count - ROOTS_SHOWN);
}

/* Tries each level of the tree as the roots, from the top. */
static bool suggest_roots(struct trial *trial, struct buf *out)
{
	struct graph *graph = trial->graph;

	for (uint32_t level = MAX_RANKS - 1; level > 0; level--) {
		for (uint32_t v = 0; v < graph->count; v++)
			trial->rank[v] = graph->vertices[v].level == level ? 0 : NO_INDEX;
		if (rank_from_roots(trial) == ACCEPTED) {
			buf_puts(out, "set roots = {");
			list_roots(trial, out);
			buf_puts(out, "} in the routing section, or use the \"tenant\" engine");
			return true;
		}
	}
	return false;
}

static enum verdict try_policy(struct trial *trial)
{
	if (!take_policy_roots(trial))
		guess_roots(trial);
	if (rank_from_roots(trial) == REFUSED)
		return REFUSED;
	return trial->policy->routing.root_count ? ACCEPTED : check_symmetry(trial);
}

/* Whatever ftree then finds wrong follows from this, and would mislead. */
static void blame_empty_leaf(struct trial *trial)
{
	for (uint32_t v = 0; v < trial->graph->count; v++) {
		if (trial->rank[v] != 0 || trial->has_hcas[v] || trial->graph->vertices[v].level)
			continue;
		buf_reset(&trial->reason);
		name(trial, v);
		buf_puts(&trial->reason, " has no cards, so ftree takes that leaf for a root");
		return;
	}
}

static void report(struct trial *trial, const char *successor, struct diags *diags)
{
	bool roots_matter = examine_hcas(trial) == ACCEPTED;
	enum verdict verdict = roots_matter ? try_policy(trial) : REFUSED;
	const struct routing_choice no_roots = { 0 };
	struct buf message = { 0 };

	if (verdict == ACCEPTED)
		return;
	roots_matter = roots_matter && graph_find_levels(trial->graph, &no_roots) == 0;
	if (roots_matter && !trial->policy->routing.root_count)
		blame_empty_leaf(trial);
	buf_printf(&message, "ftree %s refuse this fabric, and %s would run instead: %s; ",
		   verdict == REFUSED ? "will" : "may", successor, buf_text(&trial->reason));
	if (!roots_matter || !suggest_roots(trial, &message))
		buf_puts(&message, "no roots would help, so use the \"tenant\" engine");
	if (message.failed || trial->reason.failed)
		diag_no_memory(diags);
	else
		diag_warning(diags, trial->policy->routing.place, "%s", buf_text(&message));
	buf_free(&message);
}

void ftree_check(const struct decisions *decisions, const char *successor, struct diags *diags)
{
	struct graph *graph = graph_new(decisions->fabric);
	struct trial trial = { .policy = decisions->policy, .graph = graph };

	if (graph) {
		trial.rank = arena_array(graph->arena, graph->count, sizeof(uint32_t));
		trial.queue = arena_array(graph->arena, graph->count, sizeof(uint32_t));
		trial.cables = arena_array(graph->arena, graph->count, sizeof(uint32_t));
		trial.has_hcas = arena_array(graph->arena, graph->count, sizeof(bool));
		trial.shapes = arena_array(graph->arena, graph->count, sizeof(struct shape));
	}
	if (trial.rank && trial.queue && trial.cables && trial.has_hcas && trial.shapes)
		report(&trial, successor, diags);
	else
		diag_no_memory(diags);
	buf_free(&trial.reason);
	graph_free(graph);
}
