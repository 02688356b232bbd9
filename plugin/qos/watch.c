/* SPDX-License-Identifier: BSD-2-Clause */
/* Tries failed tasks again, and reads the devices for drift. */
#include "plugin/qos/watch.h"

#include "plugin/qos/record.h"
#include "plugin/qos/rollout.h"
#include "plugin/qos/tables.h"
#include "plugin/qos/work.h"

/* A tick holds the engine's lock, so this bounds how long an `apply` can wait behind one. */
#define WATCH_PACKETS_PER_TICK 256

void qos_retry(struct qos *qos, int64_t now)
{
	struct qos_tally tally = { .deadline = clock_monotonic() + QOS_SLICE };
	struct qos_tasks tasks = qos->backlog;

	if ((!tasks.count && !tasks.failed) || now < qos->retry.due)
		return;
	qos->backlog = (struct qos_tasks){ 0 };
	if (tasks.failed) {
		array_reset(&tasks);
		qos_add_every_node(qos->plugin->osm, (struct qos_task){ 0 }, &tasks);
		qos->backlog.failed = tasks.failed;
	}
	qos_put_lanes_last(qos, &tasks);

	size_t count = tasks.count;
	/* Starting at another task each time keeps one dead device from using up every turn. */
	size_t first = (size_t)(now / MILLISECOND);

	for (size_t i = 0; i < count; i++) {
		struct qos_task *task = &tasks.items[(first + i) % count];

		if ((i && qos_out_of_time(&tally)) || !qos_run_task(qos, task, &tally) ||
		    tally.cut_short)
			qos_postpone(qos, task);
	}
	array_free(&tasks);
	if (!tally.failed && tally.differing)
		qos_record_outcome(qos, "retry", &tally, NULL);
	/* Only failures are a reason to pause for longer. */
	if (!tally.failed)
		qos->retry.pause = 0;
	qos_review_backlog(qos);
}

/* Moves the pass to the next port, in the order of OpenSM's node table. */
static bool advance(struct qos *qos)
{
	osm_opensm_t *osm = qos->plugin->osm;
	const cl_qmap_t *nodes = &osm->subn.node_guid_tbl;
	struct qos_task *at = &qos->pass_at;
	bool more = true;

	cl_plock_acquire(&osm->lock);

	const osm_node_t *node = osm_get_node_by_guid(&osm->subn, at->node);

	if (node && at->port + 1 < osm_node_get_num_physp(node)) {
		at->port++;
	} else {
		const cl_map_item_t *next = cl_qmap_get_next(nodes, at->node);

		more = next != cl_qmap_end(nodes);
		at->node = more ? cl_qmap_key(next) : 0;
		at->port = 0;
	}
	cl_plock_release(&osm->lock);
	return more;
}

/* The pass reads only some of a switch's SL2VL tables. Where one is wrong, none is trusted. */
static void repair_node(struct qos *qos, struct qos_tally *tally)
{
	struct qos_task whole = { .node = qos->pass_at.node, .scope = QOS_NODE, .reread = true };

	if (!qos_run_task(qos, &whole, tally))
		qos_postpone(qos, &whole);
	qos->plugin->engine.statistics.drifts++;
	qos_record_drift(qos, &qos->pass_at, tally);
}

void qos_watch(struct qos *qos, int64_t now)
{
	int64_t interval = qos->plugin->engine.options.verify_interval;

	if (!qos->pass_due)
		qos->pass_due = now + interval;
	if (!interval || (!qos->pass_running && now < qos->pass_due))
		return;
	if (!qos->pass_running) {
		qos->pass_running = true;
		qos->pass_due = now + interval;
		qos->pass_at = (struct qos_task){ .scope = QOS_PORT, .reread = true };
	}
	for (size_t spent = 0; spent < WATCH_PACKETS_PER_TICK;) {
		struct qos_tally tally = { 0 };

		if (!advance(qos)) {
			qos->pass_running = false;
			/* The pass leaves out the nodes of the backlog. */
			if (!qos->backlog.count)
				qos->last_verified = clock_wall();
			return;
		}
		if (qos_in_backlog(qos, qos->pass_at.node))
			continue;
		qos_run_task(qos, &qos->pass_at, &tally);
		if (tally.differing) {
			repair_node(qos, &tally);
		} else if (tally.failed) {
			/* Most often a host has just gone. The retry raises the alarm if not. */
			qos_postpone(qos, &qos->pass_at);
			qos->retry.due = clock_monotonic() + QOS_FIRST_RETRY;
		}
		if (tally.failed)
			return;
		spent += tally.packets;
	}
}
