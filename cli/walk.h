/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the fabric's nodes and cables by directed routes. Commands use it through cli/live.h.
 *
 * libibnetdisc does the same, but indexes an array by whatever port number a device states, frees
 * twice after an error, gives up on a busy device, and prints. Tenants own some of these devices.
 */
#ifndef IBTENANT_CLI_WALK_H
#define IBTENANT_CLI_WALK_H

#include "cli/smp_port.h"
#include "lib/base/arena.h"

struct walked_port {
	uint8_t info[LIVE_DATA_SIZE];
	bool answered;
	bool disputed; /* what answered through it does not fit what is known */
};

struct walked_node {
	struct fabric_node *node;
	struct walked_port *ports; /* by port number */
	ib_dr_path_t route;        /* by which it was first found */
	uint8_t node_info[LIVE_DATA_SIZE];
	uint8_t switch_info[LIVE_DATA_SIZE];
	bool has_switch_info;
};

/* Start from { 0 }. */
struct walk {
	struct fabric *fabric;           /* with GUIDs, descriptions and cables only */
	const struct fabric_port *local; /* NULL if not even that answered */
	struct arena *arena;
	struct buf nodes; /* of struct walked_node *, by node index */
};

/* Returns 0, -ENOMEM, or -E2BIG past the limits of a topology. */
int walk_fabric(struct walk *walk, struct smp_port *port);
void walk_free(struct walk *walk);

struct walked_node *walked_node(const struct walk *walk, const struct fabric_node *node);
/* NULL if the port's PortInfo could not be read. */
uint8_t *walked_port_info(const struct walk *walk, const struct fabric_port *port);
bool walked_link_is_up(const struct walk *walk, const struct fabric_port *port);
/* Its context is the walk. */
smp_route_fn walk_route_to;

#endif
