/* SPDX-License-Identifier: BSD-2-Clause */
/* What a set of LFTs does, whichever engine made them. */
#ifndef IBTENANT_POLICY_ROUTING_ANALYSIS_H
#define IBTENANT_POLICY_ROUTING_ANALYSIS_H

#include "policy/routing/graph.h"

#define SERVICE_LEVELS 16
#define DEAD_ENDS_KEPT 10

struct forwarding_table {
	uint8_t *ports; /* by LID */
	uint32_t size;
};

struct forwarding {
	const struct graph *graph;
	struct forwarding_table *tables;  /* by vertex */
	uint8_t (*lanes)[SERVICE_LEVELS]; /* by link, then service level */
};

/* The port on which a switch sends a LID out, or NO_ROUTE. */
static inline uint8_t forwarding_port(const struct forwarding *forwarding, uint32_t v, uint32_t lid)
{
	const struct forwarding_table *table = &forwarding->tables[v];
	uint8_t port = lid < table->size ? table->ports[lid] : NO_ROUTE;

	return port <= forwarding->graph->vertices[v].node->port_count ? port : NO_ROUTE;
}

/* A link's routes between the ports of one tenant. */
struct link_use {
	uint32_t link;
	const struct partition *tenant;
	uint64_t routes;
};

/* A host that the hosts of some switch cannot reach. */
struct dead_end {
	uint32_t from;
	const struct fabric_port *to;
	uint16_t lid;
};

/* Links that each wait for the next, on one VL. Empty if there is no loop. */
struct credit_loop ARRAY_OF(uint32_t);

/* A route leads from a port to one LID of another. Hosts are as port_is_host() says. */
struct route_analysis {
	uint32_t hosts;
	uint32_t hosts_without_lid;
	uint64_t missing_host_routes;
	uint64_t missing_switch_routes; /* those from or to anything but a host */
	struct dead_end dead_ends[DEAD_ENDS_KEPT];
	size_t dead_end_count;

	/* By link: routes between hosts, to first LIDs only. In the graph's arena. */
	uint64_t *routes;
	struct ARRAY_OF(struct link_use) uses; /* by link and then the tenant's key */

	struct credit_loop host_loop;
	struct credit_loop switch_loop; /* the same, with routes from and to switches */
};

/* Fills in a zeroed analysis. Returns 0 or -ENOMEM; call route_analysis_free() either way. */
int analyse_routes(const struct forwarding *forwarding, const struct decisions *decisions,
		   struct route_analysis *analysis);
void route_analysis_free(struct route_analysis *analysis);

/* The ports by which packets that came over a link leave the switch at its end. */
struct turns {
	uint64_t ports[4];
};

static inline void turns_add(struct turns *turns, uint8_t port)
{
	turns->ports[port / 64] |= UINT64_C(1) << (port % 64);
}

/* Appends one cycle of the turns (by link) to `loop`, if they have any. Returns 0 or -ENOMEM. */
int find_credit_loop(const struct graph *graph, const struct turns *turns,
		     struct credit_loop *loop);

struct route_hops ARRAY_OF(const struct fabric_port *);

/*
 * Follows a LID of `to` from a switch, appending each port that it leaves by to `hops`.
 * Returns NULL if it arrives; else what is wrong at the switch `*stop`.
 */
const char *trace_route(const struct forwarding *forwarding, uint32_t from,
			const struct fabric_port *to, uint16_t lid, struct route_hops *hops,
			uint32_t *stop);

#endif
