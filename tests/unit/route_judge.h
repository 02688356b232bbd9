/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Judges forwarding tables by sending a packet from every switch to every LID. It knows the fabric
 * and nothing of the planner. Include cmocka first.
 */
#ifndef IBTENANT_TESTS_UNIT_ROUTE_JUDGE_H
#define IBTENANT_TESTS_UNIT_ROUTE_JUDGE_H

#include <stdlib.h>
#include <string.h>

#include "lib/ib/fabric.h"

#define MAX_SWITCHES 64
#define MAX_PORTS 48
#define MAX_LIDS 2048

/* A switch's LID is its number here, plus 1. */
struct tables {
	uint8_t port[MAX_SWITCHES][MAX_LIDS];
};

struct verdict {
	bool turn[MAX_SWITCHES][MAX_PORTS][MAX_PORTS]; /* switch, port in, port out */
	unsigned int load[MAX_SWITCHES][MAX_PORTS];    /* pairs of hosts, by first LIDs */
	unsigned int hottest;
	unsigned int longest; /* in switches, between hosts */
};

static inline unsigned int number_of(const struct fabric_node *node)
{
	return node->ports[0].lid - 1U;
}

/* Fills in the ports by which a packet leaves, and returns their number. It has to arrive. */
static inline unsigned int walk(const struct tables *tables, const struct fabric_node *from,
				const struct fabric_port *to, unsigned int lid,
				const struct fabric_port *hops[MAX_SWITCHES])
{
	for (unsigned int count = 0; count < MAX_SWITCHES;) {
		uint8_t number = tables->port[number_of(from)][lid];

		assert_in_range(number, 0, from->port_count);
		const struct fabric_port *out = hops[count++] = &from->ports[number];

		if (out == to || out->peer == to)
			return count;
		assert_non_null(out->peer);
		assert_int_equal(out->peer->node->type, NODE_SWITCH);
		from = out->peer->node;
	}
	fail_msg("the route to LID %u goes round in a circle", lid);
	return 0;
}

static inline void judge_route(struct verdict *verdict, const struct tables *tables,
			       const struct fabric_port *from, const struct fabric_port *to,
			       unsigned int lid)
{
	const struct fabric_port *hops[MAX_SWITCHES];
	unsigned int count =
		walk(tables, from->peer ? from->peer->node : from->node, to, lid, hops);

	for (unsigned int i = 1; i < count; i++)
		verdict->turn[number_of(hops[i]->node)][hops[i - 1]->peer->number]
			     [hops[i]->number] = true;
	if (from->node->description[0] != 'h' || to->node->description[0] != 'h' || lid != to->lid)
		return;
	if (count > verdict->longest)
		verdict->longest = count;
	for (unsigned int i = 0; i + 1 < count; i++)
		if (++verdict->load[number_of(hops[i]->node)][hops[i]->number] > verdict->hottest)
			verdict->hottest++;
}

/* Hosts are the cards whose description starts with 'h'. The caller frees the result. */
static inline struct verdict *judge(const struct fabric *fabric, const struct tables *tables)
{
	struct verdict *verdict = calloc(1, sizeof(*verdict));

	assert_non_null(verdict);
	for (size_t i = 0; i < fabric->endport_count; i++) {
		const struct fabric_port *to = fabric->endports[i];

		for (size_t j = 0; j < fabric->endport_count; j++)
			for (unsigned int k = 0; k < 1U << to->lmc; k++)
				judge_route(verdict, tables, fabric->endports[j], to, to->lid + k);
	}
	return verdict;
}

static inline bool can_drain(const struct verdict *verdict, const struct fabric_port *out,
			     bool drained[MAX_SWITCHES][MAX_PORTS])
{
	if (!out->peer || out->peer->node->type != NODE_SWITCH)
		return true;

	unsigned int next = number_of(out->peer->node);

	for (unsigned int port = 1; port < MAX_PORTS; port++)
		if (verdict->turn[next][out->peer->number][port] && !drained[next][port])
			return false;
	return true;
}

/* A link drains once all that its packets may wait for has. Whatever is left is in a deadlock. */
static inline bool can_deadlock(const struct fabric *fabric, const struct verdict *verdict)
{
	bool drained[MAX_SWITCHES][MAX_PORTS] = { { false } };
	bool progress = true, stuck = false;

	while (progress) {
		progress = stuck = false;
		for (size_t i = 0; i < fabric->node_count; i++) {
			const struct fabric_node *node = fabric->nodes[i];

			for (unsigned int p = 1; node->type == NODE_SWITCH && p <= node->port_count;
			     p++) {
				bool *done = &drained[number_of(node)][p];

				if (!*done && can_drain(verdict, &node->ports[p], drained))
					*done = progress = true;
				stuck |= !*done;
			}
		}
	}
	return stuck;
}

#endif
