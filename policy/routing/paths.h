/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The shortest deadlock-free paths from every switch to one, narrowed to those that suit the
 * reservations best. Whichever of its choices each switch takes, the routes are complete.
 */
#ifndef IBTENANT_POLICY_ROUTING_PATHS_H
#define IBTENANT_POLICY_ROUTING_PATHS_H

#include "policy/routing/graph.h"

/* What crossing a switch costs a route. Any number of strays is better than one intrusion. */
#define TOLL_STRAY 1U /* an unreserved switch, on a level where the tenant has its own */
#define TOLL_INTRUSION (1U << 16) /* a switch reserved for someone else */

/* Lists of links, one for each vertex: links[vertex.first_link] up to links[end[v]]. */
struct link_lists {
	uint32_t *links;
	uint32_t *end;
};

struct paths {
	const struct graph *graph;
	const struct partition **owner; /* by vertex: the tenant that reserves it, or NULL */
	bool any_reserved;

	uint32_t target;
	uint32_t *by_distance; /* all vertices, the target first */
	struct link_lists choices;
	uint32_t *toll; /* by vertex: the sum over the switches between it and the target */

	/* Working space. */
	struct link_lists legal;
	struct link_lists cheapest;
	uint32_t *distance;
	uint32_t *toll_through;
	uint8_t *flags;
};

/* For a graph with its order. It lives in the graph's arena. NULL when out of memory. */
struct paths *paths_new(const struct graph *graph, const struct policy *policy);
/* Sets the target. Call paths_choose() next. */
void paths_find(struct paths *paths, uint32_t target);
/* Sets the choices for routes to a port of `holder`, or of no one with spines if that is NULL. */
void paths_choose(struct paths *paths, const struct partition *holder);

/* The tenant, if it reserves spines; else NULL. */
static inline const struct partition *spine_holder(const struct partition *tenant)
{
	return tenant && tenant->spine_count ? tenant : NULL;
}

#endif
