/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs lists of tasks, tries the failed ones again, and reads the devices for drift. */
#include <stdlib.h>
#include <string.h>

#include "engine/core/alarm.h"
#include "lib/base/backoff.h"
#include "plugin/qos/qos.h"

#define FIRST_RETRY (500 * MILLISECOND)
#define LAST_RETRY (10 * SECOND)
/* A tick holds the engine's lock, so this bounds how long an `apply` can wait behind one. */
#define WATCH_PACKETS_PER_TICK 256

static int compare_tasks(const void *left, const void *right)
{
	const struct qos_task *a = left, *b = right;

	if (a->node != b->node)
		return COMPARE(cl_ntoh64(a->node), cl_ntoh64(b->node));
	return a->scope != b->scope ? COMPARE(a->scope, b->scope) : COMPARE(a->port, b->port);
}

/*
 * What failed is marked in the cache, so the next attempt needs no first read. But a sweep may put
 * a mere reply in place of the mark, and a port's keys wait for its policing to be read back.
 */
static void postpone(struct qos *qos, const struct qos_task *task)
{
	struct qos_task again = { .node = task->node,
				  .port = task->port,
				  .scope = task->scope,
				  .reread = task->unpoliced && task->scope == QOS_INGRESS,
				  .unpoliced = task->unpoliced };

	buf_add(&qos->backlog, &again, sizeof(again));
}

bool qos_policing_failed(const struct qos *qos)
{
	for (size_t i = 0; i < BUF_COUNT(&qos->backlog, struct qos_task); i++)
		if (BUF_ITEMS(&qos->backlog, struct qos_task)[i].unpoliced)
			return true;
	return qos->backlog.failed;
}

/* Where one switch still lets every HCA send on an SL, a lane on any other would be theirs too. */
static void release(struct qos *qos, uint16_t levels, struct qos_tally *tally)
{
	if (qos_policing_failed(qos))
		tally->failed++;
	else
		qos_set_laneless(qos, qos->laneless & ~levels);
}

bool qos_run_tasks(struct qos *qos, struct buf *tasks, struct qos_tally *tally)
{
	struct qos_task *list = BUF_ITEMS(tasks, struct qos_task);
	size_t count = BUF_COUNT(tasks, struct qos_task), done = 0, failed = tally->failed;

	/* A list with gaps leaves the backlog incomplete, which qos_retry() makes up for. */
	qos->backlog.failed |= tasks->failed;
	while (done < count && !(done && qos_out_of_time(tally))) {
		if (list[done].scope == QOS_RELEASE)
			release(qos, list[done].levels, tally);
		else if (!qos_run_task(qos, &list[done], tally))
			postpone(qos, &list[done]);
		else if (tally->cut_short)
			break;
		done++;
	}
	tally->failed += tasks->failed;
	if (done < count) {
		memmove(list, list + done, (count - done) * sizeof(*list));
		buf_truncate(tasks, (count - done) * sizeof(*list));
		tasks->failed = false;
	} else {
		buf_free(tasks);
	}
	return tally->failed == failed;
}

void qos_add_every_node(struct qos *qos, struct qos_task model, struct buf *tasks)
{
	osm_opensm_t *osm = qos->plugin->osm;
	osm_node_t *node;

	model.scope = QOS_NODE;
	cl_plock_acquire(&osm->lock);
	for_each_in_qmap(node, &osm->subn.node_guid_tbl) {
		model.node = osm_node_get_node_guid(node);
		buf_add(tasks, &model, sizeof(model));
	}
	cl_plock_release(&osm->lock);
}

void qos_sort_tasks(struct buf *tasks)
{
	struct qos_task *list = BUF_ITEMS(tasks, struct qos_task);
	size_t count = BUF_COUNT(tasks, struct qos_task), kept = 0;

	if (!count)
		return;
	qsort(list, count, sizeof(*list), compare_tasks);
	for (size_t i = 0; i < count; i++) {
		if (!kept || compare_tasks(&list[kept - 1], &list[i]))
			list[kept++] = list[i];
		list[kept - 1].reread |= list[i].reread;
		list[kept - 1].unpoliced |= list[i].unpoliced;
	}
	buf_truncate(tasks, kept * sizeof(*list));
}

const struct qos_task *qos_find_task(const struct buf *sorted, const struct qos_task *like)
{
	size_t count = BUF_COUNT(sorted, struct qos_task);

	return count ? bsearch(like, sorted->data, count, sizeof(*like), compare_tasks) : NULL;
}

void qos_review_backlog(struct qos *qos)
{
	struct buf name = { 0 };
	size_t count;

	qos_sort_tasks(&qos->backlog);
	count = BUF_COUNT(&qos->backlog, struct qos_task);
	if (!count && !qos->backlog.failed) {
		alarm_clear(&qos->plugin->engine, ALARM_QOS_UNCONFIRMED, "");
		qos->retry.pause = 0;
		return;
	}
	if (count)
		qos_name_task(qos, BUF_ITEMS(&qos->backlog, struct qos_task), &name);
	alarm_raise(&qos->plugin->engine, ALARM_QOS_UNCONFIRMED, "",
		    "check that device and its cable; the plugin keeps trying",
		    "the QoS tables of %s%s do not read back as they should%s%s",
		    count ? buf_text(&name) : "some devices", count > 1 ? " and others" : "",
		    qos->links_wait ? ", so new links there are kept down" : "",
		    qos->laneless && qos_policing_failed(qos) ?
			    "; a new class gets no lane until then" :
			    "");
	buf_free(&name);
	backoff_fail(&qos->retry, clock_monotonic(), FIRST_RETRY, LAST_RETRY);
}

void qos_retry(struct qos *qos, int64_t now)
{
	struct qos_tally tally = { .deadline = clock_monotonic() + QOS_SLICE };
	struct buf tasks = qos->backlog;

	if ((!tasks.length && !tasks.failed) || now < qos->retry.due)
		return;
	qos->backlog = (struct buf){ 0 };
	if (tasks.failed) {
		buf_reset(&tasks);
		qos_add_every_node(qos, (struct qos_task){ 0 }, &tasks);
		qos->backlog.failed = tasks.failed;
	}
	qos_put_lanes_last(qos, &tasks);

	size_t count = BUF_COUNT(&tasks, struct qos_task);
	/* Starting at another task each time keeps one dead device from using up every turn. */
	size_t first = (size_t)(now / MILLISECOND);

	for (size_t i = 0; i < count; i++) {
		struct qos_task *task = BUF_ITEMS(&tasks, struct qos_task) + (first + i) % count;

		if ((i && qos_out_of_time(&tally)) || !qos_run_task(qos, task, &tally) ||
		    tally.cut_short)
			postpone(qos, task);
	}
	buf_free(&tasks);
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

/* The pass reads only some of a switch's maps. Where one is wrong, none of them is trusted. */
static void repair_node(struct qos *qos, struct qos_tally *tally)
{
	struct qos_task whole = { .node = qos->pass_at.node, .scope = QOS_NODE, .reread = true };

	if (!qos_run_task(qos, &whole, tally))
		postpone(qos, &whole);
	qos->plugin->engine.statistics.drifts++;
	qos_record_drift(qos, &qos->pass_at, tally);
}

bool qos_in_backlog(const struct qos *qos, ib_net64_t node)
{
	for (size_t i = 0; i < BUF_COUNT(&qos->backlog, struct qos_task); i++)
		if (BUF_ITEMS(&qos->backlog, struct qos_task)[i].node == node)
			return true;
	return false;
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
			if (!qos->backlog.length)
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
			postpone(qos, &qos->pass_at);
			qos->retry.due = clock_monotonic() + FIRST_RETRY;
		}
		if (tally.failed)
			return;
		spent += tally.packets;
	}
}
