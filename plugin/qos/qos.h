/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the parts of the QoS feature share.
 *
 * With QoS on, each heavy sweep and each reroute has OpenSM write every table that differs from its
 * cache, and every table of a new link. It asks the running engine's hooks what to write, so they
 * give our tables, and no other map is ever sent. Between sweeps we write the tables ourselves and
 * put what we read back into the same cache, which the SA also consults for path records. While a
 * rollout lasts, the hooks answer for running links from that cache, so a sweep stays short.
 */
#ifndef IBTENANT_PLUGIN_QOS_QOS_H
#define IBTENANT_PLUGIN_QOS_QOS_H

#include "engine/core/feature.h"
#include "lib/base/backoff.h"
#include "plugin/core/memfile.h"
#include "plugin/core/plugin.h"
#include "policy/qos/lanes.h"
#include "policy/qos/police.h"
#include "policy/qos/running.h"

/* For how long a round or a tick goes on with tables that nothing else has to wait for. */
#define QOS_SLICE (100 * MILLISECOND)
#define QOS_MAX_LOST 16

/* Saves working the same out for each pair of a switch's ports. See qos_forget(). */
struct qos_memo {
	const osm_node_t *node;
	uint16_t closed[UINT8_MAX + 1]; /* by that switch's input port */
	const osm_physp_t *port;
	struct qos_capacity capacity; /* of that port */
	bool built;
	struct qos_tables tables; /* for that capacity */
	ib_slvl_table_t open_map;
};

enum qos_scope {
	QOS_INGRESS, /* the maps for what enters a switch by one port */
	QOS_PORT,    /* a port's arbitration and one of its maps, and an HCA's ingress maps */
	QOS_NODE,    /* every table of a node */
	QOS_RELEASE, /* no table: it follows the tasks that close new SLs, and lets them have lanes
		      */
};

/* Tables to bring in line. It names them by GUID, as OpenSM's objects can go in any sweep. */
struct qos_task {
	ib_net64_t node;
	uint8_t port;
	uint8_t scope;
	bool reread;         /* ask the device first, rather than OpenSM's cache */
	bool trust_replies;  /* read back only the maps that police */
	bool keep_lanes;     /* only close and open SLs, as a new lane may have no weight yet */
	bool weights_first;  /* a class is new, and its lane must not get traffic before a weight */
	bool unpoliced;      /* when it last ran, a map that polices was not confirmed */
	uint16_t levels;     /* the SLs of a QOS_RELEASE */
	uint64_t generation; /* in a rollout, of the change that waits for it */
};

/* One stretch of work. */
struct qos_tally {
	int64_t deadline; /* monotonic; 0 for none */
	bool cut_short;   /* by the deadline */
	size_t packets;
	size_t differing; /* tables */
	size_t failed;    /* tables */
	bool unpoliced;   /* a map that polices is among the failed */
	bool high_limit_differs;
	ib_net64_t lost[QOS_MAX_LOST]; /* switches that were not at the end of their routes */
	size_t lost_count;
};

/* What a change has left to later ticks, so that other requests need not wait for it. */
struct qos_rollout {
	struct buf tasks; /* struct qos_task, in order; those that keep lanes come first */
	struct qos_tally total;
};

/* What the devices held when we became master, or when our policy came into doubt. */
struct qos_found {
	bool read;
	bool ours; /* the tables are such as classes give, so `running` is valid */
	struct qos_running running;
	struct buf ports; /* of the running HCAs, by GUID; private to qos_running.c */
};

struct qos {
	struct plugin *plugin;

	/*
	 * The hooks use these under OpenSM's lock alone, so they change only with that lock held
	 * for writing. An SL is closed wherever `now` or `earlier` closes it.
	 */
	struct qos_police *now;     /* NULL while QoS is opensm.conf's business */
	struct qos_police *earlier; /* from tighten() until loosen() */
	struct buf touched;         /* ib_net64_t: the nodes that OpenSM is writing to */
	struct qos_memo memo;
	bool rolling_out;  /* the tables of running links are left to the rollout */
	uint16_t laneless; /* new policed SLs, which stay on lane 0 until every port has closed them
			    */

	/* The rest is under the engine's lock. */
	struct memfile rules_file;
	struct buf rules; /* what OpenSM has of that file */
	char *configured_file;
	bool configured_on;
	bool file_said_on;
	bool forced_on; /* OpenSM's own QoS, for an engine that needs the SLs */

	struct qos_found found;
	bool files_asked_for; /* since the last lapse */

	bool check_everything; /* at the next routed() */
	struct qos_rollout rollout;
	struct buf backlog; /* struct qos_task: not confirmed yet */
	struct backoff retry;
	struct buf held; /* struct qos_task: new links that this sweep must leave down */
	bool links_wait;

	int64_t pass_due;
	bool pass_running;
	struct qos_task pass_at;
	int64_t last_verified;
};

/* qos_hooks.c. All need OpenSM's lock for writing, but the last four do with it for reading. */

void qos_take_over(struct qos *qos);
/* Undoes what reading opensm.conf again, or a new routing engine, may have changed. */
void qos_hold_on(struct qos *qos);
void qos_hand_back(struct qos *qos);
/* Has OpenSM write its own tables whatever opensm.conf says. Not after qos_take_over(). */
void qos_force_on(struct qos *qos, bool on);
/* Call after each parse of the path rules: see QOS_RULES_EXCEPTIONS. */
void qos_clear_default_level(osm_opensm_t *osm);
/* An engine in use that chooses SLs or lanes itself, or NULL. */
const char *qos_rival_engine(const osm_opensm_t *osm);
/* Call after taking the lock: what the memo points to may have changed meanwhile. */
void qos_forget(struct qos *qos);
ib_slvl_table_t qos_wanted_map(struct qos *qos, osm_physp_t *out, unsigned int in);
/* `block` is 0 and 1 for the low table, 2 and 3 for the high one. */
void qos_wanted_weights(struct qos *qos, osm_physp_t *port, unsigned int block,
			ib_vl_arb_table_t *weights);

/* qos_tables.c. Call without OpenSM's lock. */

/*
 * Writes the tables that differ and reads them back, until the tally's deadline. Returns false if
 * any that it came to is not confirmed. Sets the task's `unpoliced`.
 */
bool qos_run_task(struct qos *qos, struct qos_task *task, struct qos_tally *tally);

/* qos_work.c. Call without OpenSM's lock. */

/*
 * Runs `tasks`, and leaves in it those that the deadline has kept from finishing; with none left,
 * it is freed. Those that fail join the backlog. Returns whether none did.
 */
bool qos_run_tasks(struct qos *qos, struct buf *tasks, struct qos_tally *tally);
void qos_add_every_node(struct qos *qos, struct qos_task model, struct buf *tasks);
/* Sorts by node, scope and port, and merges tasks that are the same in these. */
void qos_sort_tasks(struct buf *tasks);
const struct qos_task *qos_find_task(const struct buf *sorted, const struct qos_task *like);
bool qos_in_backlog(const struct qos *qos, ib_net64_t node);
/* Whether some switch has failed to confirm its policing. */
bool qos_policing_failed(const struct qos *qos);
/* Restates the alarm for the backlog, and plans the next attempt. */
void qos_review_backlog(struct qos *qos);
void qos_retry(struct qos *qos, int64_t now);
/* Does the next part of the periodic pass over the devices. */
void qos_watch(struct qos *qos, int64_t now);

/* qos_policing.c. Call without OpenSM's lock. */

/*
 * Adds a task for each running port where, since `before`, one of `levels` is to be closed (or else
 * opened), and records that intent. A new link is left to the sweep that brings it up.
 */
void qos_plan_policing(struct qos *qos, const struct qos_police *before, bool closing,
		       uint16_t levels, const struct origin *origin, struct buf *tasks);

/* Adds a task for each running port where one of `levels` must be closed before its grant. */
void qos_plan_grants(struct qos *qos, uint16_t levels, struct buf *tasks);
/* Sets each tracked port's `unpoliced`. With `unknown`, that is all which this round works on. */
void qos_mark_unpoliced(struct qos *qos, bool unknown);

/* qos_running.c. Call without OpenSM's lock. */

/* Reads into qos->found what it lacks: the classes once, and each running HCA's closed SLs. */
void qos_read_running(struct qos *qos);
void qos_forget_running(struct qos *qos);
/* The feature's hook: gives the policy's classes the SLs that they run on. */
void qos_prepare(void *self, const struct change *change);
/* Changes `police` for a policy that may be out of date, so that it disturbs nothing that runs. */
void qos_keep_running(struct qos *qos, struct qos_police *police);

/* qos_rollout.c. Call without OpenSM's lock. */

static inline bool qos_is_rolling_out(const struct qos *qos)
{
	return qos->rollout.tasks.length;
}

/*
 * Runs and frees a change's `tasks`, and records the outcome as `action`. Unless they are `urgent`,
 * what one slice leaves joins the rollout. Returns false, with an error, if a table failed.
 */
bool qos_carry_out(struct qos *qos, const char *action, struct buf *tasks, bool urgent,
		   const struct change *change);
/* During a rollout a port's SLs close and open at once, and get their lanes when it ends. */
void qos_put_lanes_last(struct qos *qos, struct buf *tasks);
void qos_set_laneless(struct qos *qos, uint16_t levels);
/* Has the rollout come back to a node that was written while some SL had no lane. */
void qos_revisit(struct qos *qos, ib_net64_t node);
/* Starts a rollout for the SLs that got no lane in their own, once they are closed everywhere. */
void qos_release_late(struct qos *qos);
/* Does the next slice. */
void qos_roll_on(struct qos *qos);
void qos_drop_rollout(struct qos *qos);
bool qos_unfinished(void *self, uint64_t generation, struct diags *diags);

/* qos_sweep.c */

void qos_routed(void *self);
void qos_subnet_up(void *self);

/* qos_record.c */

json_t *qos_classes_to_json(const struct qos_class *classes, size_t count);
void qos_record_classes(struct qos *qos, const struct origin *origin);
/* Appends a port and its closed SLs to the list for qos_record_policing(). */
json_t *qos_list_port(json_t *list, const struct policy *policy, const struct decision *decision,
		      uint16_t closed);
void qos_record_policing(struct qos *qos, json_t *ports, const struct origin *origin);
void qos_record_outcome(struct qos *qos, const char *action, const struct qos_tally *tally,
			const struct origin *origin);
void qos_record_drift(struct qos *qos, const struct qos_task *task, const struct qos_tally *tally);
/* Appends a switch's or HCA's name, and the port's number if the task has one. */
void qos_name_task(const struct qos *qos, const struct qos_task *task, struct buf *out);

/*
 * What the cache holds for a table that is not known. It is never wanted, no SL is dropped by it,
 * and OpenSM does not wrap its lanes around on a port that has two.
 */
#define QOS_UNKNOWN_BYTE 0x01

/* Call only with work left: if so, the tally is marked as cut short. */
static inline bool qos_out_of_time(struct qos_tally *tally)
{
	tally->cut_short |= tally->deadline && clock_monotonic() >= tally->deadline;
	return tally->cut_short;
}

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
