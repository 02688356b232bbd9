/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts the links that up-and-down routes can use, and finds the roots that give the most. */
#include "policy/routing/roots.h"

#include <errno.h>

#include "lib/base/hostlist.h"

#define MAX_ROOT_LEVEL 7
/* The sets below grow with the square of this. A subnet has too few LIDs for a larger tree. */
#define MAX_SWITCHES 8192

/* Each switch has two sets of leaves, with a bit for each leaf. */
struct measure {
	const struct graph *graph;
	const uint32_t *rank;
	uint32_t *by_rank; /* the switches, roots first */
	uint64_t *below;   /* the leaves that it reaches going down */
	uint64_t *reach;   /* those that it reaches going up and then down */
	size_t words;      /* in one set */
};

static bool is_leaf(const struct vertex *vertex)
{
	return !vertex->level && vertex->hosts;
}

static void add_set(const struct measure *measure, uint64_t *sets, uint32_t to, uint32_t from)
{
	for (size_t w = 0; w < measure->words; w++)
		sets[to * measure->words + w] |= sets[from * measure->words + w];
}

static void fill_sets(struct measure *measure)
{
	const struct graph *graph = measure->graph;
	const uint32_t *rank = measure->rank;

	for (uint32_t v = 0, leaf = 0; v < graph->count; v++) {
		if (!is_leaf(&graph->vertices[v]))
			continue;
		measure->below[v * measure->words + leaf / 64] = 1ULL << leaf % 64;
		leaf++;
	}
	for (uint32_t i = graph->count; i-- > 0;) {
		uint32_t v = measure->by_rank[i];

		for (uint32_t l = graph->vertices[v].first_link; l < graph->vertices[v].end_link;
		     l++)
			if (rank[graph->links[l].to] < rank[v])
				add_set(measure, measure->below, graph->links[l].to, v);
	}
	memcpy(measure->reach, measure->below, graph->count * measure->words * sizeof(uint64_t));
	for (uint32_t i = 0; i < graph->count; i++) {
		uint32_t v = measure->by_rank[i];

		for (uint32_t l = graph->vertices[v].first_link; l < graph->vertices[v].end_link;
		     l++)
			if (rank[graph->links[l].to] < rank[v])
				add_set(measure, measure->reach, v, graph->links[l].to);
	}
}

/* A route climbs from `lower` only if a leaf is below it, and the climb leads to another. */
static bool is_climbed(const struct measure *measure, uint32_t lower, uint32_t upper)
{
	const uint64_t *below = &measure->below[lower * measure->words];
	const uint64_t *reach = &measure->reach[upper * measure->words];
	uint64_t sources = 0, targets = 0;

	for (size_t w = 0; w < measure->words; w++) {
		sources |= below[w];
		targets |= reach[w] & ~below[w];
	}
	return sources && targets;
}

/* A leaf that `from` does not reach, or NO_INDEX. */
static uint32_t leaf_out_of_reach(const struct measure *measure, uint32_t from)
{
	const uint64_t *reach = &measure->reach[from * measure->words];

	for (uint32_t v = 0, leaf = 0; v < measure->graph->count; v++) {
		if (!is_leaf(&measure->graph->vertices[v]))
			continue;
		if (!(reach[leaf / 64] >> leaf % 64 & 1))
			return v;
		leaf++;
	}
	return NO_INDEX;
}

static struct root_use count_use(const struct measure *measure)
{
	const struct graph *graph = measure->graph;
	struct root_use use = { 0, { NO_INDEX, NO_INDEX } };

	for (uint32_t v = 0; v < graph->count; v++) {
		const struct vertex *vertex = &graph->vertices[v];

		for (uint32_t l = vertex->first_link; l < vertex->end_link; l++)
			if (measure->rank[graph->links[l].to] < measure->rank[v] &&
			    is_climbed(measure, v, graph->links[l].to))
				use.links += 2;
		if (use.apart[1] == NO_INDEX && is_leaf(vertex)) {
			use.apart[0] = v;
			use.apart[1] = leaf_out_of_reach(measure, v);
		}
	}
	return use;
}

static int compare_ranks(const void *a, const void *b, void *context)
{
	const struct measure *measure = context;

	return COMPARE(measure->rank[*(const uint32_t *)a], measure->rank[*(const uint32_t *)b]);
}

/* Returns 0, -ENOMEM, or -ENOENT for a fabric that is too large. */
static int measure_use(const struct graph *graph, const uint32_t *rank, struct root_use *use)
{
	struct measure measure = { .graph = graph, .rank = rank };
	size_t leaves = 0;
	int error = -ENOMEM;

	if (!graph->count || graph->count > MAX_SWITCHES)
		return -ENOENT;
	for (uint32_t v = 0; v < graph->count; v++)
		leaves += is_leaf(&graph->vertices[v]);
	measure.words = leaves / 64 + 1;
	measure.by_rank = calloc(graph->count, sizeof(uint32_t));
	measure.below = calloc(graph->count * measure.words, sizeof(uint64_t));
	measure.reach = calloc(graph->count * measure.words, sizeof(uint64_t));
	if (measure.by_rank && measure.below && measure.reach) {
		for (uint32_t v = 0; v < graph->count; v++)
			measure.by_rank[v] = v;
		qsort_r(measure.by_rank, graph->count, sizeof(uint32_t), compare_ranks, &measure);
		fill_sets(&measure);
		*use = count_use(&measure);
		error = 0;
	}
	free(measure.by_rank);
	free(measure.below);
	free(measure.reach);
	return error;
}

bool roots_of_policy(const struct graph *graph, const struct policy *policy, uint32_t *rank)
{
	bool any = false;

	memset(rank, 0xff, graph->count * sizeof(*rank));
	for (size_t i = 0; i < policy->routing.root_count; i++) {
		uint32_t v = graph_find(graph, policy->routing.roots[i]->guid);

		if (v != NO_INDEX) {
			rank[v] = 0;
			any = true;
		}
	}
	return any;
}

int roots_find_levels(struct graph *graph)
{
	uint32_t *level = arena_array(graph->arena, graph->count, sizeof(uint32_t));
	uint32_t *queue = arena_array(graph->arena, graph->count, sizeof(uint32_t));
	int error =
		level && queue ? graph_find_levels(graph, &(struct routing_choice){ 0 }) : -ENOMEM;

	if (error)
		return error;
	/* A small leaf for storage or management would pass for a core, and be listed as a root. */
	for (uint32_t v = 0; v < graph->count; v++) {
		const struct vertex *vertex = &graph->vertices[v];

		level[v] =
			!vertex->level || (vertex->hosts && vertex->level % 2 == 0) ? 0 : NO_INDEX;
	}
	graph_spread(graph, level, queue);
	for (uint32_t v = 0; v < graph->count; v++)
		graph->vertices[v].level = level[v];
	return 0;
}

/* False if no switch is on that level. */
static bool take_level(const struct graph *graph, uint32_t level, uint32_t *rank)
{
	bool any = false;

	for (uint32_t v = 0; v < graph->count; v++) {
		rank[v] = graph->vertices[v].level == level ? 0 : NO_INDEX;
		any |= !rank[v];
	}
	return any;
}

static void list_level(struct graph *graph, const struct policy *policy, uint32_t level,
		       struct buf *out)
{
	const char **names = arena_array(graph->arena, graph->count, sizeof(char *));
	struct buf name = { 0 };
	size_t count = 0;

	out->failed |= !names;
	for (uint32_t v = 0; !out->failed && v < graph->count; v++) {
		if (graph->vertices[v].level != level)
			continue;
		buf_reset(&name);
		switch_name(policy, graph->vertices[v].node, &name);
		names[count] = arena_strdup(graph->arena, buf_text(&name));
		out->failed |= name.failed || !names[count++];
	}
	buf_puts(out, "roots = {\"");
	if (!out->failed)
		hostlist_compress(names, count, "\", \"", out);
	buf_puts(out, "\"}");
	buf_free(&name);
}

int roots_suggest(struct graph *graph, const struct policy *policy, roots_test *test, void *context,
		  struct root_use *use, struct buf *out)
{
	uint32_t *rank = arena_array(graph->arena, graph->count, sizeof(uint32_t));
	uint32_t *queue = arena_array(graph->arena, graph->count, sizeof(uint32_t));
	uint32_t best = 0;

	if (!rank || !queue)
		return -ENOMEM;
	/* Of equals the lowest wins, since what lies above it is a spare that routes do not need.
	 */
	for (uint32_t level = 1; level <= MAX_ROOT_LEVEL && take_level(graph, level, rank);
	     level++) {
		struct root_use found;
		int error;

		graph_spread(graph, rank, queue);
		if (test && !test(context, rank))
			continue;
		error = measure_use(graph, rank, &found);
		if (error)
			return error;
		if (found.apart[1] == NO_INDEX && (!best || found.links > use->links)) {
			*use = found;
			best = level;
		}
	}
	if (!best)
		return -ENOENT;
	list_level(graph, policy, best, out);
	return out->failed ? -ENOMEM : 0;
}

static void describe_fault(const struct graph *graph, const struct policy *policy,
			   struct root_use use, struct root_use best, struct buf *out)
{
	if (use.apart[1] != NO_INDEX) {
		buf_puts(out, "finds no route up and down between ");
		switch_name(policy, graph->vertices[use.apart[0]].node, out);
		buf_puts(out, " and ");
		switch_name(policy, graph->vertices[use.apart[1]].node, out);
		buf_puts(out, ", which are below no common root");
	} else if (use.links < best.links) {
		buf_printf(out,
			   "can use %u links between switches where it could use %u, and "
			   "leaves the rest idle",
			   use.links, best.links);
	}
}

void roots_check(struct graph *graph, const struct policy *policy, const char *engine,
		 const uint32_t *rank, roots_test *test, void *context, struct diags *diags)
{
	struct buf fault = { 0 }, roots = { 0 };
	struct root_use use, best = { 0 };
	int error = roots_find_levels(graph);

	if (!error)
		error = measure_use(graph, rank, &use);
	if (!error && (use.links < graph->link_count || use.apart[1] != NO_INDEX)) {
		error = roots_suggest(graph, policy, test, context, &best, &roots);
		describe_fault(graph, policy, use, best, &fault);
	}
	if (error == -ENOMEM || fault.failed)
		diag_no_memory(diags);
	else if (fault.length)
		diag_warning(diags, policy->routing.place,
			     "with %s roots, %s %s; %s%s%suse the \"tenant\" engine",
			     policy->routing.root_count ? "these" : "no", engine, buf_text(&fault),
			     error ? "" : "set ", buf_text(&roots),
			     error ? "" : " in the routing section, or ");
	buf_free(&fault);
	buf_free(&roots);
}

void roots_check_updn(const struct decisions *decisions, struct diags *diags)
{
	struct graph *graph = graph_new(decisions->fabric);
	uint32_t *rank = graph ? arena_array(graph->arena, graph->count, sizeof(uint32_t)) : NULL;
	uint32_t *queue = rank ? arena_array(graph->arena, graph->count, sizeof(uint32_t)) : NULL;

	if (!queue) {
		diag_no_memory(diags);
	} else if (roots_of_policy(graph, decisions->policy, rank)) {
		graph_spread(graph, rank, queue);
		roots_check(graph, decisions->policy, "updn", rank, NULL, NULL, diags);
	}
	graph_free(graph);
}
