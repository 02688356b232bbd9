/* SPDX-License-Identifier: BSD-2-Clause */
/* The planner's working state, shared between its passes and the laying of trunks. */
#ifndef IBTENANT_POLICY_ROUTING_TRUNK_H
#define IBTENANT_POLICY_ROUTING_TRUNK_H

#include "policy/routing/planner.h"

struct planner {
	const struct graph *graph;
	struct paths *paths;
	const struct route_request *request;
	struct destination *destinations; /* by switch, then holder, then port */
	size_t destination_count;
	uint32_t hosts;
	unsigned int layer; /* with LMC, which of each port's LIDs is being routed */

	/* In routes between pairs of hosts. */
	uint64_t *link_load;
	uint64_t *switch_load;
	/* By vertex: its links to the level above, and the hosts that each leads to on average. */
	uint32_t *uplinks;
	double *hosts_per_uplink;

	/* For a group: the destinations with the same switch and holder. */
	bool *allowed; /* by link: whether it is a choice */
	bool *fed;     /* by vertex: whether routes from hosts can come through it */
	uint32_t group_hosts;

	/* For one LID, by vertex. */
	uint32_t lid;
	uint32_t *next;   /* the link taken, or NO_INDEX */
	bool *arrives;    /* whether following `next` reaches the destination */
	uint32_t *flow;   /* routes that leave on `next` */
	uint32_t *joined; /* a queue */
	uint32_t *stamp;  /* the LID whose trunk it is on or has joined */
};

/* Fills in `uplinks` and `hosts_per_uplink`, once. */
void measure_uplinks(struct planner *planner);
/* Sets `next` along a trunk and for all that join it. It stops short of overloading a link. */
void lay_trunk(struct planner *planner, uint32_t target);

#endif
