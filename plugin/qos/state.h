/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The state that the parts of the QoS feature share. Their functions take OpenSM's lock themselves,
 * unless their header says otherwise.
 *
 * With QoS on, each heavy sweep and each reroute has OpenSM write every SL2VL and VLArb table that
 * differs from its cache, and every table of a new link. It asks the routing engine's hooks what to
 * write, so they give our tables, and no others are ever sent. Between sweeps we write the tables
 * ourselves and put what we read back into the same cache, which the SA also consults for path
 * records. While a rollout lasts, the hooks answer for running links from that cache, so that a
 * sweep stays short.
 */
#ifndef IBTENANT_PLUGIN_QOS_STATE_H
#define IBTENANT_PLUGIN_QOS_STATE_H

#include "engine/core/feature.h"
#include "lib/base/backoff.h"
#include "plugin/core/memfile.h"
#include "plugin/core/plugin.h"
#include "plugin/qos/task.h"
#include "policy/qos/lanes.h"
#include "policy/qos/police.h"
#include "policy/qos/running.h"

/* For how long a round or a tick goes on with tables that nothing else has to wait for. */
#define QOS_SLICE (100 * MILLISECOND)

/* What is the same for many pairs of a switch's ports. See qos_forget(). */
struct qos_memo {
	const osm_node_t *node;
	uint16_t closed[UINT8_MAX + 1]; /* by that switch's input port */
	const osm_physp_t *port;
	struct qos_capacity capacity; /* of that port */
	bool built;
	struct qos_tables tables;   /* for that capacity */
	ib_slvl_table_t open_sl2vl; /* with no SL closed */
};

/* What a change has left to later ticks, so that other requests need not wait for it. */
struct qos_rollout {
	struct qos_tasks tasks; /* in order; those that keep lanes come first */
	struct qos_tally total;
};

struct running_hca {
	uint64_t guid;
	uint16_t first_key; /* which tells whose it is */
	uint16_t closed;    /* SLs */
};

/* What the devices had when we became master, or when our policy came into doubt. */
struct qos_found {
	bool read;
	bool ours; /* the tables are such as classes give, so `running` is valid */
	struct qos_running running;
	struct ARRAY_OF(struct running_hca) hcas; /* by GUID */
};

struct qos {
	struct plugin *plugin;

	/*
	 * The hooks use these under OpenSM's lock alone, so they change only with that lock held
	 * for writing. An SL is closed wherever `now` or `earlier` closes it.
	 */
	struct qos_police *now;              /* NULL while QoS is opensm.conf's business */
	struct qos_police *earlier;          /* from tighten() until loosen() */
	struct ARRAY_OF(ib_net64_t) touched; /* the nodes that OpenSM is writing to */
	struct qos_memo memo;
	bool rolling_out; /* the tables of running links are left to the rollout */
	/* New policed SLs, which stay on lane 0 until every port has closed them. */
	uint16_t laneless;

	/* The rest is under the engine's lock. */
	struct memfile rules_file;
	struct buf rules; /* what OpenSM has of that file */
	char *configured_file;
	bool configured_on;
	bool file_said_on;
	bool forced_on; /* OpenSM's own QoS, for a routing engine that needs the SLs */

	struct qos_found found;
	bool files_asked_for; /* since the last lapse */

	bool check_everything; /* at the next routed() */
	struct qos_rollout rollout;
	struct qos_tasks backlog; /* not confirmed yet */
	struct backoff retry;
	struct qos_tasks kept_down; /* new links that this sweep must leave down */
	bool links_wait;

	int64_t pass_due;
	bool pass_running;
	struct qos_task pass_at;
	int64_t last_verified;
};

#endif
