/* SPDX-License-Identifier: BSD-2-Clause */
/* Units of work on QoS tables, and lists of them. */
#ifndef IBTENANT_PLUGIN_QOS_TASK_H
#define IBTENANT_PLUGIN_QOS_TASK_H

#include "lib/base/array.h"
#include "lib/base/clock.h"
#include "plugin/core/opensm.h"

#define QOS_MAX_LOST 16

enum qos_scope {
	QOS_INGRESS, /* the SL2VL tables for what enters a switch by one port */
	QOS_PORT,    /* a port's VLArb and one SL2VL table, and QOS_INGRESS if it is an edge port */
	QOS_NODE,    /* every table of a node */
	QOS_RELEASE, /* no table: it lets new SLs have lanes, after the tasks that close them */
};

/* Tables to bring in line. It names them by GUID, as OpenSM's objects can go in any sweep. */
struct qos_task {
	ib_net64_t node;
	uint8_t port;
	uint8_t scope;
	bool reread;         /* ask the device first, rather than OpenSM's cache */
	bool trust_replies;  /* read back only the SL2VL tables that police */
	bool keep_lanes;     /* only close and open SLs, as a new lane may have no weight yet */
	bool vlarb_first;    /* a class is new, and its lane needs a weight before any traffic */
	bool unpoliced;      /* when it last ran, a table that polices was not confirmed */
	uint16_t levels;     /* the SLs of a QOS_RELEASE */
	uint64_t generation; /* in a rollout, of the change that waits for it */
};

struct qos_tasks ARRAY_OF(struct qos_task);

/* One stretch of work. */
struct qos_tally {
	int64_t deadline; /* monotonic; 0 for none */
	bool cut_short;   /* by the deadline */
	size_t packets;
	size_t differing; /* tables */
	size_t failed;    /* tables */
	bool unpoliced;   /* a table that polices is among the failed */
	bool high_limit_differs;
	ib_net64_t lost[QOS_MAX_LOST]; /* switches that were not at the end of their routes */
	size_t lost_count;
};

/* Call only with work left: if so, the tally is marked as cut short. */
static inline bool qos_out_of_time(struct qos_tally *tally)
{
	tally->cut_short |= tally->deadline && clock_monotonic() >= tally->deadline;
	return tally->cut_short;
}

/* Adds a task like `model` for each node. It takes OpenSM's lock. */
void qos_add_every_node(osm_opensm_t *osm, struct qos_task model, struct qos_tasks *tasks);
/* Sorts by node, scope and port, and merges tasks that are the same in these. */
void qos_sort_tasks(struct qos_tasks *tasks);
const struct qos_task *qos_find_task(const struct qos_tasks *sorted, const struct qos_task *like);

#endif
