/* SPDX-License-Identifier: BSD-2-Clause */
/* OpenSM's subnet, read as a fabric. Every function needs OpenSM's lock. */
#ifndef IBTENANT_PLUGIN_SUBNET_SUBNET_H
#define IBTENANT_PLUGIN_SUBNET_SUBNET_H

#include "lib/ib/fabric.h"
#include "mad/target.h"
#include "plugin/core/opensm.h"
#include "policy/policy.h"

/* What to take of OpenSM's subnet. */
struct subnet_reader {
	bool (*takes_node)(const osm_node_t *node); /* NULL takes all */
	bool (*takes_cable)(osm_physp_t *end);
	void (*describe_port)(osm_opensm_t *osm, osm_physp_t *physp, struct fabric_port *port);
};

/* NULL when out of memory. */
struct fabric *subnet_read(osm_opensm_t *osm, const struct subnet_reader *reader);
/* What the last discovery found, without what has left. NULL when out of memory. */
struct fabric *subnet_fabric(osm_opensm_t *osm);

/* An endport that the last discovery found and that was not withheld, or NULL. */
osm_port_t *subnet_find_port(osm_opensm_t *osm, uint64_t guid);
/* The switch port that an HCA's or router's port is cabled to, or NULL. */
osm_physp_t *subnet_edge_port(osm_physp_t *endport);
uint16_t subnet_pkey_capacity(const osm_physp_t *physp);
/* The enforcement bits that the switch advertises. */
uint8_t subnet_enforceable(const osm_switch_t *sw);
/* How to reach any port. A switch's ports all have the target of its port 0. */
struct smp_target smp_target_of(const osm_opensm_t *osm, osm_physp_t *port);

/* For comparing only: the port's tenant, else its host, else itself. `policy` may be NULL. */
const void *subnet_port_owner(const struct policy *policy, const osm_port_t *port);

/* Whether the link may be carrying traffic. A host can lie about it, so its switch is asked. */
bool subnet_link_is_active(osm_physp_t *endport);

#endif
