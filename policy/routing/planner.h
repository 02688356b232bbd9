/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The `tenant` engine's planner. Routes are complete between all ports, switches' own included,
 * and free of credit loops on one lane. The same input gives the same tables.
 */
#ifndef IBTENANT_POLICY_ROUTING_PLANNER_H
#define IBTENANT_POLICY_ROUTING_PLANNER_H

#include "policy/routing/paths.h"

/* One switch's LFT, as ports by LID. */
struct switch_tables {
	uint8_t *planned;        /* filled with NO_ROUTE by the caller */
	const uint8_t *previous; /* may be NULL */
};

struct route_request {
	/* Gives each port's tenant, by GUID. Its fabric need not be the graph's. */
	const struct decisions *decisions;
	const struct switch_tables *tables; /* by vertex */
	uint32_t lid_count;                 /* entries in each table */
	/* Keep each previous entry that is still as good as any. Unset, balance from scratch. */
	bool keep_routes;
};

/*
 * Whether routes planned for `before` are a good start for `now`. They are not once there is a new
 * cable or a change of reservations: kept routes would leave that capacity idle.
 */
bool routes_are_worth_keeping(const struct paths *before, const struct paths *now);

/* Routes the LIDs that the graph's fabric gives. Returns 0 or -ENOMEM. */
int plan_routes(struct paths *paths, const struct route_request *request);

/*
 * A spanning tree for multicast: for each vertex, the link to its parent, or NO_INDEX at the root.
 * Its paths obey the same order as unicast routes, and avoid reserved switches where they can.
 * It lives in the graph's arena. NULL when out of memory.
 */
uint32_t *plan_multicast_tree(const struct paths *paths);

#endif
