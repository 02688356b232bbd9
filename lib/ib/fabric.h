/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The fabric as a graph. A topology file, live discovery and OpenSM's subnet all give this object.
 * It is built with fabric_add_node() and fabric_link(), closed with fabric_finish(), and immutable
 * from then on, so threads may share it. Everything is in host byte order.
 */
#ifndef IBTENANT_LIB_IB_FABRIC_H
#define IBTENANT_LIB_IB_FABRIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Assumed where the source does not say: a ConnectX HCA and a Quantum switch. */
#define ASSUMED_CA_PKEYS 128
#define ASSUMED_SWITCH_PORT_PKEYS 32
#define ASSUMED_SWITCH_PORT0_PKEYS 8
#define ASSUMED_DATA_LANES 8
#define ASSUMED_ARBITRATION_ENTRIES 8

#define MAX_UNICAST_LID 0xbfff

enum node_type {
	NODE_CA = 1,
	NODE_SWITCH = 2,
	NODE_ROUTER = 3,
};

/* "ca", "switch" or "router"; NULL for any other value. */
const char *node_type_name(enum node_type type);

struct fabric_port {
	struct fabric_node *node;
	struct fabric_port *peer; /* NULL with no cable */
	uint64_t guid;            /* 0 on a switch's outer ports, and where not known */
	uint32_t rate_mbps;       /* of the link, as marketed (4xEDR is 100000); 0 if not known */
	uint32_t lane_mbps;       /* of one of its lanes (EDR is 25000); 0 if not known */
	uint16_t lid;             /* 0 if none */
	uint16_t master_lid;      /* MasterSMLID; 0 if none, or not known */
	uint16_t mtu;             /* bytes; 0 if not known */
	uint16_t pkey_capacity;   /* 0 on a switch port that has no table */
	uint8_t number;
	uint8_t lmc;
	uint8_t data_lanes;
	uint8_t arbitration_low_entries;
	uint8_t arbitration_high_entries;
	bool is_sm; /* the IsSM capability bit */
};

struct fabric_node {
	uint64_t guid;
	uint64_t system_guid;      /* 0 if not known */
	const char *description;   /* raw bytes that the node's owner chose: escape before use */
	struct fabric_port *ports; /* by port number, 0 to port_count */
	uint32_t index;            /* in fabric.nodes, set by fabric_finish() */
	uint32_t vendor_id;
	uint16_t device_id;
	uint8_t port_count;
	enum node_type type;
};

struct fabric {
	struct fabric_node **nodes; /* by GUID */
	size_t node_count;
	/*
	 * The ports that hold keys of their own, by GUID: cabled ports of HCAs and routers, and
	 * port 0 of switches. Ports that share a GUID are all listed.
	 */
	struct fabric_port **endports;
	size_t endport_count;
	uint64_t sm_guid; /* the subnet manager's port; 0 if not known */
};

struct fabric *fabric_new(void);
/* Reference counts are atomic. Both accept NULL. */
struct fabric *fabric_ref(struct fabric *fabric);
void fabric_unref(struct fabric *fabric);

/*
 * Adds a node whose ports have the assumed sizes; a switch's port 0 starts with the node's GUID.
 * The description is copied. The node's address is stable. NULL when out of memory.
 */
struct fabric_node *fabric_add_node(struct fabric *fabric, enum node_type type, uint64_t guid,
				    uint8_t port_count, const char *description);
/* Replaces the description by a copy of at most `length` bytes. Returns 0 or -ENOMEM. */
int fabric_describe_node(struct fabric *fabric, struct fabric_node *node, const char *text,
			 size_t length);
void fabric_link(struct fabric_port *a, struct fabric_port *b);
/* Sorts and indexes. Returns 0 or -ENOMEM. */
int fabric_finish(struct fabric *fabric);

struct fabric_node *fabric_find_node(const struct fabric *fabric, uint64_t guid);
struct fabric_port *fabric_find_endport(const struct fabric *fabric, uint64_t guid);
/* The switch port that an HCA's or router's port is cabled to, or NULL. */
struct fabric_port *fabric_edge_port(const struct fabric_port *endport);
/*
 * Whether this is the SHARP aggregation node inside a switch. It goes by what the device says of
 * itself, so it may quiet a message but must never grant anything.
 */
bool fabric_is_aggregation_node(const struct fabric_node *node);

#endif
