/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The conditions under which ftree gives up, as of OpenSM 3.3.23 and 3.3.24. It ranks switches by
 * their distance from the roots, and wants all HCAs on one rank. With no roots file it takes the
 * switches furthest from any HCA for roots, and also wants each rank cabled alike.
 */
#include "policy/routing/ftree.h"

#include <byteswap.h>
#include <errno.h>
#include <string.h>

#include "policy/routing/roots.h"

#define MIN_RANKS 2
#define MAX_RANKS 8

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

static enum verdict examine_ranks(struct trial *trial, const uint32_t *rank)
{
	uint32_t leaf = NO_INDEX;

	for (uint32_t v = 0; v < trial->graph->count; v++) {
		if (!trial->has_hcas[v] || rank[v] == NO_INDEX)
			continue;
		if (leaf == NO_INDEX)
			leaf = v;
		if (rank[v] != rank[leaf]) {
			name(trial, leaf);
			buf_puts(&trial->reason, " and ");
			name(trial, v);
			return refuse(trial, " both have cards, but are on different levels");
		}
	}
	if (leaf == NO_INDEX || rank[leaf] + 1 < MIN_RANKS || rank[leaf] + 1 > MAX_RANKS)
		return refuse(trial, "the cards must be one to seven levels below the roots");
	return ACCEPTED;
}

static bool takes_ranks(void *trial, const uint32_t *rank)
{
	return examine_ranks(trial, rank) == ACCEPTED;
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

static enum verdict try_policy(struct trial *trial)
{
	if (!roots_of_policy(trial->graph, trial->policy, trial->rank))
		guess_roots(trial);
	graph_spread(trial->graph, trial->rank, trial->queue);
	if (!highest_rank(trial))
		return refuse(trial, "every switch is a root or has cards, as with SHARP");
	if (examine_ranks(trial, trial->rank) == REFUSED)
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

/* Returns 0 with the advice in `out`, or -ENOENT or -ENOMEM. */
static int advise(struct trial *trial, struct buf *out)
{
	struct graph *graph = trial->graph;
	struct buf roots = { 0 };
	struct root_use use;
	int error = roots_suggest(graph, trial->policy, takes_ranks, trial, &use, &roots);
	bool without_sharp = error == -ENOENT;

	/* ftree takes a switch's aggregation node for a host, unless it is told the hosts. */
	for (uint32_t v = 0; without_sharp && v < graph->count; v++)
		trial->has_hcas[v] = graph->vertices[v].hosts;
	if (without_sharp && trial->policy->routing.root_count && takes_ranks(trial, trial->rank)) {
		buf_puts(out,
			 "these roots work only if opensm.conf's cn_guid_file lists the hosts' "
			 "port GUIDs, which is not checked here; or use the \"tenant\" engine");
		return 0;
	}
	if (without_sharp)
		error = roots_suggest(graph, trial->policy, takes_ranks, trial, &use, &roots);
	if (!error)
		buf_printf(out, "%sset %s in the routing section, or use the \"tenant\" engine",
			   without_sharp ?
				   "no roots would help alone, so list the hosts' port GUIDs "
				   "in opensm.conf's cn_guid_file and " :
				   "",
			   buf_text(&roots));
	buf_free(&roots);
	return error;
}

static void report(struct trial *trial, const char *successor, struct diags *diags)
{
	bool roots_matter = examine_hcas(trial) == ACCEPTED;
	enum verdict verdict = roots_matter ? try_policy(trial) : REFUSED;
	struct buf message = { 0 };
	int error;

	if (verdict == ACCEPTED) {
		roots_check(trial->graph, trial->policy, "ftree", trial->rank, takes_ranks, trial,
			    diags);
		return;
	}
	error = roots_matter ? roots_find_levels(trial->graph) : -ENOENT;
	if (!error && !trial->policy->routing.root_count)
		blame_empty_leaf(trial);
	buf_printf(&message, "ftree %s refuse this fabric, and %s would run instead: %s; ",
		   verdict == REFUSED ? "will" : "may", successor, buf_text(&trial->reason));
	if (!error)
		error = advise(trial, &message);
	if (error)
		buf_puts(&message, "no roots would help, so use the \"tenant\" engine");
	if (error == -ENOMEM || message.failed || trial->reason.failed)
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
