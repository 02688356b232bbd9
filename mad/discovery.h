/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the fabric's nodes and cables by directed routes, with Gets alone and all in one go. Unlike
 * a walk, it follows links that no subnet manager has brought up, and checks each cable from both
 * ends.
 *
 * libibnetdisc does the same, but indexes an array by whatever port number a device states, frees
 * twice after an error, gives up on a busy device, and prints. Tenants own some of these devices.
 */
#ifndef IBTENANT_MAD_DISCOVERY_H
#define IBTENANT_MAD_DISCOVERY_H

#include "lib/base/arena.h"
#include "mad/attributes.h"
#include "mad/channel.h"

struct discovered_port {
	const struct smp_target *target; /* of an HCA's port, which is reached by its own cable */
	struct port_info info;
	uint8_t info_data[SMP_DATA_SIZE]; /* the same, as on the wire */
	bool answered;
	bool disputed; /* what answered through it does not fit what is known */
};

struct discovered_node {
	struct fabric_node *node;
	struct discovered_port *ports;   /* by port number */
	const struct smp_target *target; /* by which it was first found */
	struct node_info info;
	struct switch_info switch_info;
	bool has_switch_info;
};

/* Start from { 0 }. */
struct discovery {
	struct fabric *fabric; /* with GUIDs, descriptions and cables only, until it is described */
	const struct fabric_port *local; /* NULL if not even that answered */
	struct arena *arena;
	struct ARRAY_OF(struct discovered_node *) nodes; /* by node index */
};

/* The M_Key for the device at the end of a route. */
typedef uint64_t m_key_fn(const void *context, const struct dr_path *route);

/* Returns 0, -ENOMEM, or -E2BIG past the limits of a topology. */
int discovery_run(struct discovery *discovery, struct smp_channel *channel, m_key_fn *m_key,
		  const void *context);
void discovery_free(struct discovery *discovery);

static inline struct discovered_node *discovered_node(const struct discovery *discovery,
						      const struct fabric_node *node)
{
	return discovery->nodes.items[node->index];
}

static inline struct discovered_port *discovered_port(const struct discovery *discovery,
						      const struct fabric_port *port)
{
	return &discovered_node(discovery, port->node)->ports[port->number];
}

/* These two are NULL if the attribute could not be read. */
const struct port_info *discovered_port_info(const struct discovery *discovery,
					     const struct fabric_port *port);
const struct switch_info *discovered_switch_info(const struct discovery *discovery,
						 const struct fabric_node *node);
/* Whether discovery could not tell what is on this switch port, though its link may be up. */
bool discovered_port_is_blind(const struct discovery *discovery,
			      const struct fabric_port *switch_port);

/* An HCA is reached through the port itself; for a switch, any of its ports will do. */
const struct smp_target *discovered_target(const struct discovery *discovery,
					   const struct fabric_port *port);
/* A Get to that target, with `port` as its note. */
struct smp discovery_get(const struct discovery *discovery, const struct fabric_port *port,
			 enum smp_attribute attribute, uint32_t modifier);

#endif
