/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Puts the switches in one order. A link towards its start rises, and no route may rise after it
 * has fallen. That rules out credit loops on any cabling. Every switch but the first has an earlier
 * neighbour, so there is also a route between any two.
 *
 * With spines first, as a tree is usually drawn, spines could not reach each other. So the order
 * starts at one leaf, the pivot, goes on with everything above it, and then works down the tree.
 * Every shortest path between leaves is still allowed, and paths between spines turn at the pivot.
 * A spine that is not above the pivot comes right after the first switch below it, and so stays
 * useful to all the others.
 */
#include <errno.h>

#include "policy/routing/graph.h"

struct ordering {
	struct graph *graph;
	uint32_t placed;
	uint32_t top_level;
	/* For each level, a queue of the switches that have a placed neighbour. */
	uint32_t *head;
	uint32_t *tail;
	uint32_t *next;
	bool *queued;
};

/* The leaf with the most paths upwards: on a damaged tree, one that has lost nothing. */
static uint32_t choose_pivot(const struct ordering *ordering, double *paths, uint32_t *counted_for)
{
	const struct graph *graph = ordering->graph;
	uint32_t pivot = NO_INDEX;

	for (uint32_t level = ordering->top_level + 1; level-- > 0;) {
		for (uint32_t v = 0; v < graph->count; v++) {
			const struct vertex *vertex = &graph->vertices[v];

			if (vertex->level != level)
				continue;
			for (uint32_t l = vertex->first_link; l < vertex->end_link; l++) {
				uint32_t to = graph->links[l].to;

				if (graph->vertices[to].level <= level || counted_for[to] == v + 1)
					continue;
				counted_for[to] = v + 1;
				paths[v] += 1 + paths[to];
			}
			if (level == 0 && (pivot == NO_INDEX || paths[v] > paths[pivot]))
				pivot = v;
		}
	}
	return pivot;
}

static void enqueue(struct ordering *ordering, uint32_t v)
{
	uint32_t level = ordering->graph->vertices[v].level;

	ordering->queued[v] = true;
	ordering->next[v] = NO_INDEX;
	if (ordering->head[level] == NO_INDEX)
		ordering->head[level] = v;
	else
		ordering->next[ordering->tail[level]] = v;
	ordering->tail[level] = v;
}

/* The highest switch that waits for its place. */
static uint32_t dequeue(struct ordering *ordering)
{
	for (uint32_t level = ordering->top_level + 1; level-- > 0;) {
		while (ordering->head[level] != NO_INDEX) {
			uint32_t v = ordering->head[level];

			ordering->head[level] = ordering->next[v];
			if (ordering->graph->vertices[v].position == NO_INDEX)
				return v;
		}
	}
	return NO_INDEX;
}

static void place(struct ordering *ordering, uint32_t v)
{
	ordering->graph->vertices[v].position = ordering->placed;
	ordering->graph->order[ordering->placed++] = v;
}

static void place_with_all_above(struct ordering *ordering, uint32_t start)
{
	struct graph *graph = ordering->graph;
	uint32_t next = ordering->placed;

	for (place(ordering, start); next < ordering->placed; next++) {
		const struct vertex *vertex = &graph->vertices[graph->order[next]];

		for (uint32_t l = vertex->first_link; l < vertex->end_link; l++) {
			uint32_t to = graph->links[l].to;
			const struct vertex *neighbour = &graph->vertices[to];

			if (neighbour->position != NO_INDEX)
				continue;
			if (!ordering->queued[to])
				enqueue(ordering, to);
			if (neighbour->level > vertex->level)
				place(ordering, to);
		}
	}
}

int graph_order(struct graph *graph, const struct routing_choice *choice)
{
	struct ordering ordering = {
		.graph = graph,
		.head = arena_array(graph->arena, graph->count, sizeof(uint32_t)),
		.tail = arena_array(graph->arena, graph->count, sizeof(uint32_t)),
		.next = arena_array(graph->arena, graph->count, sizeof(uint32_t)),
		.queued = arena_array(graph->arena, graph->count, sizeof(bool)),
	};
	double *paths = arena_array(graph->arena, graph->count, sizeof(double));
	int error = graph_find_levels(graph, choice);

	if (error)
		return error;
	graph->order = arena_array(graph->arena, graph->count, sizeof(uint32_t));
	if (!ordering.head || !ordering.tail || !ordering.next || !ordering.queued || !paths ||
	    !graph->order)
		return -ENOMEM;
	for (uint32_t v = 0; v < graph->count; v++) {
		struct vertex *vertex = &graph->vertices[v];

		vertex->position = ordering.head[v] = NO_INDEX;
		if (vertex->level > ordering.top_level)
			ordering.top_level = vertex->level;
	}
	for (uint32_t v = choose_pivot(&ordering, paths, ordering.next); v != NO_INDEX;
	     v = dequeue(&ordering))
		place_with_all_above(&ordering, v);
	for (uint32_t l = 0; l < graph->link_count; l++)
		graph->links[l].rises = graph->vertices[graph->links[l].to].position <
					graph->vertices[link_from(graph, l)].position;
	return 0;
}
