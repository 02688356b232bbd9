/* SPDX-License-Identifier: BSD-2-Clause */
/* Searches outwards from a target for the links that routes to it may take. */
#include "policy/routing/paths.h"

#include <string.h>

/*
 * An LFT cannot tell where a packet came from. So a switch that any route enters over
 * a falling link must send all packets for that target on over falling links.
 */
enum {
	CAN_FALL = 1,
	CAN_RISE = 2,
	MUST_FALL = 4,
};

static bool allocate_lists(const struct graph *graph, struct link_lists *lists)
{
	lists->links = arena_array(graph->arena, graph->link_count, sizeof(uint32_t));
	lists->end = arena_array(graph->arena, graph->count, sizeof(uint32_t));
	return lists->links && lists->end;
}

struct paths *paths_new(const struct graph *graph, const struct policy *policy)
{
	struct paths *paths = arena_alloc(graph->arena, sizeof(*paths));

	if (!paths)
		return NULL;
	paths->graph = graph;
	paths->owner = graph_owners(graph, policy);
	paths->by_distance = arena_array(graph->arena, graph->count, sizeof(uint32_t));
	paths->toll = arena_array(graph->arena, graph->count, sizeof(uint32_t));
	paths->toll_through = arena_array(graph->arena, graph->count, sizeof(uint32_t));
	paths->distance = arena_array(graph->arena, graph->count, sizeof(uint32_t));
	paths->flags = arena_array(graph->arena, graph->count, sizeof(uint8_t));
	if (!paths->owner || !paths->by_distance || !paths->toll || !paths->toll_through ||
	    !paths->distance || !paths->flags || !allocate_lists(graph, &paths->legal) ||
	    !allocate_lists(graph, &paths->cheapest))
		return NULL;
	for (uint32_t v = 0; v < graph->count; v++)
		paths->any_reserved |= paths->owner[v] != NULL;
	return paths;
}

/*
 * Every switch finds a path. Take the earliest one whose path only falls. An earlier neighbour
 * could fall through it, unless it had a shorter path that rises first, which would turn at a
 * switch earlier still. So there is no such neighbour: it is the pivot, which all others can rise
 * to.
 */
static void search(struct paths *paths)
{
	const struct graph *graph = paths->graph;
	uint32_t *distance = paths->distance;
	uint8_t *flags = paths->flags;
	uint32_t found = 1;

	for (uint32_t v = 0; v < graph->count; v++) {
		distance[v] = NO_INDEX;
		flags[v] = 0;
		paths->legal.end[v] = graph->vertices[v].first_link;
	}
	paths->by_distance[0] = paths->target;
	distance[paths->target] = 0;
	flags[paths->target] = CAN_FALL;
	for (uint32_t next = 0; next < found; next++) {
		uint32_t near = paths->by_distance[next];
		uint32_t further = distance[near] + 1;
		const struct link *link = &graph->links[graph->vertices[near].first_link];
		const struct link *end = &graph->links[graph->vertices[near].end_link];

		if (found == graph->count && further > distance[paths->by_distance[found - 1]])
			break;
		/* Routes run against the search: they fall where this link rises. */
		for (; link < end; link++) {
			uint32_t far = link->to;

			if (distance[far] < further || (link->rises && !(flags[near] & CAN_FALL)))
				continue;
			if (distance[far] == NO_INDEX) {
				distance[far] = further;
				paths->by_distance[found++] = far;
			}
			flags[far] |= link->rises ? CAN_FALL : CAN_RISE;
			paths->legal.links[paths->legal.end[far]++] = link->back;
		}
	}
}

/* Whether taking this link would leave the next switch with fewer choices than it has. */
static bool constrains(const struct paths *paths, uint32_t l)
{
	const struct link *link = &paths->graph->links[l];

	return !link->rises && paths->flags[link->to] == (CAN_FALL | CAN_RISE);
}

static void settle_direction(struct paths *paths, uint32_t v)
{
	const struct link *links = paths->graph->links;
	uint32_t *legal = paths->legal.links;
	uint32_t first = paths->graph->vertices[v].first_link, end = paths->legal.end[v];
	bool must_fall = paths->flags[v] & MUST_FALL, has_other_way = false;

	for (uint32_t i = first; i < end && !has_other_way; i++)
		has_other_way =
			!(must_fall && links[legal[i]].rises) && !constrains(paths, legal[i]);
	paths->legal.end[v] = first;
	for (uint32_t i = first; i < end; i++) {
		const struct link *link = &links[legal[i]];

		if ((must_fall && link->rises) || (has_other_way && constrains(paths, legal[i])))
			continue;
		if (!link->rises)
			paths->flags[link->to] |= MUST_FALL;
		legal[paths->legal.end[v]++] = legal[i];
	}
}

void paths_find(struct paths *paths, uint32_t target)
{
	const struct graph *graph = paths->graph;

	paths->target = target;
	search(paths);
	if (memchr(paths->flags, CAN_FALL | CAN_RISE, graph->count))
		for (uint32_t i = graph->count - 1; i > 0; i--)
			settle_direction(paths, paths->by_distance[i]);
}

static uint64_t level_bit(const struct vertex *vertex)
{
	return vertex->level < 64 ? UINT64_C(1) << vertex->level : 0;
}

static void keep_cheapest(struct paths *paths, uint32_t v)
{
	const struct graph *graph = paths->graph;
	uint32_t first = graph->vertices[v].first_link, end = first, least = UINT32_MAX;

	for (uint32_t i = first; i < paths->legal.end[v]; i++) {
		uint32_t l = paths->legal.links[i];
		uint32_t toll = paths->toll_through[graph->links[l].to];

		if (toll < least) {
			least = toll;
			end = first;
		}
		if (toll == least)
			paths->cheapest.links[end++] = l;
	}
	paths->cheapest.end[v] = end;
	paths->toll[v] = least;
}

void paths_choose(struct paths *paths, const struct partition *holder)
{
	const struct graph *graph = paths->graph;
	uint64_t own_levels = 0;

	paths->choices = paths->any_reserved ? paths->cheapest : paths->legal;
	if (!paths->any_reserved)
		return;
	for (uint32_t v = 0; holder && v < graph->count; v++)
		if (paths->owner[v] == holder)
			own_levels |= level_bit(&graph->vertices[v]);
	paths->toll[paths->target] = paths->toll_through[paths->target] = 0;
	paths->cheapest.end[paths->target] = graph->vertices[paths->target].first_link;
	for (uint32_t i = 1; i < graph->count; i++) {
		uint32_t v = paths->by_distance[i];

		keep_cheapest(paths, v);
		paths->toll_through[v] = paths->toll[v];
		if (paths->owner[v] && paths->owner[v] != holder)
			paths->toll_through[v] += TOLL_INTRUSION;
		else if (!paths->owner[v] && (own_levels & level_bit(&graph->vertices[v])))
			paths->toll_through[v] += TOLL_STRAY;
	}
}
