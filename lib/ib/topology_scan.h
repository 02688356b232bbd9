/* SPDX-License-Identifier: BSD-2-Clause */
/* Private to the topology reader: what a file's lines state, before they are made a graph. */
#ifndef IBTENANT_LIB_IB_TOPOLOGY_SCAN_H
#define IBTENANT_LIB_IB_TOPOLOGY_SCAN_H

#include "lib/base/arena.h"
#include "lib/ib/topology.h"

#define SAVE_AGAIN "; save the output of ibnetdiscover again, whole and unedited"

struct stated_node {
	const char *id;
	const char *description;
	enum node_type type;
	uint64_t guid;
	uint64_t port0_guid; /* switches only; 0 if not stated */
	uint64_t system_guid;
	uint32_t vendor_id;
	uint16_t device_id;
	uint16_t lid; /* switches only */
	uint8_t lmc;
	uint8_t port_count;
	uint32_t line;
	struct fabric_node *built;
};

struct stated_end {
	const char *id;
	uint64_t guid; /* 0 if not stated */
	uint16_t lid;
	uint8_t lmc;
	uint8_t number;
};

struct stated_link {
	struct stated_end near;
	struct stated_end far;
	uint32_t rate_mbps;
	uint32_t lane_mbps;
	uint32_t line;
};

struct statements {
	const char *name; /* of the file */
	struct diags *diags;
	struct arena *arena;
	struct ARRAY_OF(struct stated_node) nodes;
	struct ARRAY_OF(struct stated_link) links;
	json_t *by_id; /* positions in `nodes` */
	uint64_t sm_guid;
	bool grouped; /* by ibnetdiscover -g */
};

/* Cuts `text`, which ends in a NUL, into the strings of the statements. False after an error. */
bool topology_scan(struct statements *statements, char *text);
struct stated_node *topology_stated_node(const struct statements *statements, const char *id);

#endif
