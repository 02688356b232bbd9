/* SPDX-License-Identifier: BSD-2-Clause */
/* What QoS needs to know of a port in OpenSM's cache. Every function needs OpenSM's lock. */
#ifndef IBTENANT_PLUGIN_QOS_PORTS_H
#define IBTENANT_PLUGIN_QOS_PORTS_H

#include "lib/ib/pkey.h"
#include "plugin/core/opensm.h"

/*
 * What the cache holds for a table that is not known. It is never wanted, no SL is dropped by it,
 * and OpenSM does not wrap its lanes around on a port that has two.
 */
#define QOS_UNKNOWN_BYTE 0x01

/* A port that sends, and so has tables; else NULL. */
static inline osm_physp_t *qos_sending_port(osm_node_t *node, unsigned int number)
{
	osm_physp_t *port =
		number < osm_node_get_num_physp(node) ? osm_node_get_physp_ptr(node, number) : NULL;

	if (port && !number)
		return node->sw && ib_switch_info_is_enhanced_port0(&node->sw->switch_info) ? port :
											      NULL;
	return port && osm_physp_get_port_state(port) != IB_LINK_DOWN ? port : NULL;
}

/* The key at index 0 of the HCA behind an edge port, without its membership bit; 0 if none. */
static inline uint16_t qos_first_key(const osm_physp_t *edge)
{
	const ib_pkey_table_t *block = osm_pkey_tbl_block_get(&edge->p_remote_physp->pkeys, 0);

	return block ? pkey_base(cl_ntoh16(block->pkey_entry[0])) : 0;
}

/* Whether this is a switch's port with an HCA or a router behind it. */
static inline bool qos_is_edge(const osm_physp_t *port)
{
	return port && port->p_node->sw && port->p_remote_physp &&
	       !port->p_remote_physp->p_node->sw;
}

#endif
