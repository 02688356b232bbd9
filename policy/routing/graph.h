/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A fabric's switches and the cables between them, in flat arrays. Each cable is two links, one
 * for each direction. A graph points into its fabric, which must outlive it.
 */
#ifndef IBTENANT_POLICY_ROUTING_GRAPH_H
#define IBTENANT_POLICY_ROUTING_GRAPH_H

#include "policy/decide.h"

#define NO_INDEX UINT32_MAX
#define NO_ROUTE 0xff /* in a forwarding table */

struct link {
	uint32_t to;
	uint32_t back; /* the same cable, the other way */
	uint8_t port;
	bool rises; /* towards the start of the order; set by graph_order() */
};

struct vertex {
	const struct fabric_node *node;
	uint32_t first_link; /* its links, by port number, run up to end_link */
	uint32_t end_link;
	uint32_t *link_at; /* by port number; NO_INDEX where no other switch is cabled */
	uint32_t hosts;    /* cabled ports for which port_is_host() holds */
	uint32_t level;    /* 0 for a leaf; set by graph_find_levels() */
	uint32_t position; /* in the order; set by graph_order() */
};

struct graph {
	struct arena *arena; /* its users may allocate here too */
	const struct fabric *fabric;
	struct vertex *vertices; /* by GUID */
	uint32_t count;
	struct link *links;
	uint32_t link_count;
	uint32_t *vertex_of; /* by fabric_node.index; NO_INDEX for other nodes */
	uint32_t *order;     /* vertices by position */
};

/* NULL when out of memory. */
struct graph *graph_new(const struct fabric *fabric);
void graph_free(struct graph *graph);

static inline uint32_t link_from(const struct graph *graph, uint32_t link)
{
	return graph->links[graph->links[link].back].to;
}

/* The switch with this GUID, or NO_INDEX. */
uint32_t graph_find(const struct graph *graph, uint64_t guid);
/* The switch that delivers to an endport, and the port it does that on; NO_INDEX if none does. */
uint32_t graph_last_switch(const struct graph *graph, const struct fabric_port *endport,
			   uint8_t *port);

/* By vertex, the tenant that reserves it, or NULL. In the graph's arena; NULL if that is full. */
const struct partition **graph_owners(const struct graph *graph, const struct policy *policy);

/* An HCA's or router's port, other than the aggregation node (SHARP) inside a switch. */
bool port_is_host(const struct fabric_port *endport);

/*
 * Given the vertices at distance 0 and NO_INDEX for all others, fills in the hops to each.
 * `queue` is room for graph->count entries.
 */
void graph_spread(const struct graph *graph, uint32_t *distance, uint32_t *queue);

/*
 * Tells leaves from spines and cores by the cabling alone; the policy's roots are never taken for
 * leaves. Returns 0, -ENOMEM, or -ENOTCONN if there is no switch or they are not all connected.
 */
int graph_find_levels(struct graph *graph, const struct routing_choice *choice);
/* graph_find_levels(), then the order that makes routes deadlock-free (see order.c). */
int graph_order(struct graph *graph, const struct routing_choice *choice);

#endif
