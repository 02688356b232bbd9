/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The SL2VL and VLArb tables, which give each class its VL (here: lane) and its share. Both belong
 * to the sending port, so each link gets tables for its own size. An HCA with few VLs changes
 * nothing on any other link.
 */
#ifndef IBTENANT_POLICY_QOS_LANES_H
#define IBTENANT_POLICY_QOS_LANES_H

#include "lib/ib/fabric.h"
#include "policy/policy.h"

#define QOS_LEVELS 16
#define QOS_MAX_CLASSES (QOS_LEVELS - 1)
#define QOS_MAX_LANES 15
#define QOS_DROP_LANE 15
/* What a ConnectX HCA has unless its NUM_OF_VL_P1 is raised. Switches have more. */
#define QOS_USUAL_HCA_LANES 4

/*
 * VLHighLimit: after one high-priority packet the shared lanes get a turn. High-priority traffic
 * goes first, and cannot starve the others.
 */
#define QOS_HIGH_LIMIT 0

struct qos_capacity {
	uint8_t lanes; /* that both ends of the link can use, lane 0 included */
	uint8_t low_entries;
	uint8_t high_entries;
};

/* One entry of a VLArb table. */
struct qos_weight {
	uint8_t lane;
	uint8_t weight;
};

/* A device's table starts with these entries, as far as it is long. Any further ones are 0:0. */
struct qos_tables {
	uint8_t lane_of[QOS_LEVELS]; /* SL2VL, before policing */
	struct qos_weight low[QOS_MAX_LANES];
	struct qos_weight high[QOS_MAX_LANES];
	uint16_t without_lane; /* a bit for the SL of each class that has to share lane 0 */
};

struct qos_capacity qos_capacity_of(const struct fabric_port *port);

/* The percentage that the classes leave to SL 0. It is at least 1, so that SL 0 cannot starve. */
unsigned int qos_default_share(const struct qos_class *classes, size_t count);

/* With no classes, every SL is on lane 0. */
void qos_tables_build(const struct qos_class *classes, size_t count, struct qos_capacity capacity,
		      struct qos_tables *tables);

#endif
