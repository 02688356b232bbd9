/* SPDX-License-Identifier: BSD-2-Clause */
/* Lists of tasks, and the backlog. */
#include "plugin/qos/work.h"

#include <stdlib.h>
#include <string.h>

#include "engine/core/alarm.h"
#include "plugin/qos/hooks.h"
#include "plugin/qos/record.h"
#include "plugin/qos/tables.h"

#define LAST_RETRY (10 * SECOND)

/*
 * What failed is marked in the cache, so the next attempt needs no first read. But a sweep may put
 * a mere reply in place of the mark, and a port's keys wait for its policing to be read back.
 */
void qos_postpone(struct qos *qos, const struct qos_task *task)
{
	struct qos_task again = { .node = task->node,
				  .port = task->port,
				  .scope = task->scope,
				  .reread = task->unpoliced && task->scope == QOS_INGRESS,
				  .unpoliced = task->unpoliced };

	array_add(&qos->backlog, again);
}

bool qos_in_backlog(const struct qos *qos, ib_net64_t node)
{
	array_for_each(task, &qos->backlog)
		if (task->node == node)
			return true;
	return false;
}

bool qos_policing_failed(const struct qos *qos)
{
	array_for_each(task, &qos->backlog)
		if (task->unpoliced)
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

bool qos_run_tasks(struct qos *qos, struct qos_tasks *tasks, struct qos_tally *tally)
{
	struct qos_task *list = tasks->items;
	size_t count = tasks->count, done = 0, failed = tally->failed;

	/* A list with gaps leaves the backlog incomplete, which qos_retry() makes up for. */
	qos->backlog.failed |= tasks->failed;
	while (done < count && !(done && qos_out_of_time(tally))) {
		if (list[done].scope == QOS_RELEASE)
			release(qos, list[done].levels, tally);
		else if (!qos_run_task(qos, &list[done], tally))
			qos_postpone(qos, &list[done]);
		else if (tally->cut_short)
			break;
		done++;
	}
	tally->failed += tasks->failed;
	if (done < count) {
		tasks->count -= done;
		memmove(list, list + done, tasks->count * sizeof(*list));
		tasks->failed = false;
	} else {
		array_free(tasks);
	}
	return tally->failed == failed;
}

void qos_review_backlog(struct qos *qos)
{
	struct buf name = { 0 };
	size_t count;

	qos_sort_tasks(&qos->backlog);
	count = qos->backlog.count;
	if (!count && !qos->backlog.failed) {
		alarm_clear(&qos->plugin->engine, ALARM_QOS_UNCONFIRMED, "");
		qos->retry.pause = 0;
		return;
	}
	if (count)
		qos_name_task(qos, qos->backlog.items, &name);
	alarm_raise(&qos->plugin->engine, ALARM_QOS_UNCONFIRMED, "",
		    "check that device and its cable; the plugin keeps trying",
		    "the QoS tables of %s%s do not read back as they should%s%s",
		    count ? buf_text(&name) : "some devices", count > 1 ? " and others" : "",
		    qos->links_wait ? ", so new links there are kept down" : "",
		    qos->laneless && qos_policing_failed(qos) ?
			    "; a new class gets no lane until then" :
			    "");
	buf_free(&name);
	backoff_fail(&qos->retry, clock_monotonic(), QOS_FIRST_RETRY, LAST_RETRY);
}
