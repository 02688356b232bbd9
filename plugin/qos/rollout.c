/* SPDX-License-Identifier: BSD-2-Clause */
/* Carries out a change's tasks: a slice in its round, and the rest between other requests. */
#include "plugin/qos/rollout.h"

#include <poll.h>

#include "engine/core/alarm.h"
#include "engine/store/persist.h"
#include "plugin/qos/hooks.h"
#include "plugin/qos/record.h"
#include "plugin/qos/work.h"

#define REROUTE_PATIENCE (2 * SECOND)

/* A reroute raises no event when it starts, and a table that it sent could land after ours. */
static void let_reroute_finish(struct qos *qos)
{
	osm_opensm_t *osm = qos->plugin->osm;
	int64_t deadline = clock_monotonic() + REROUTE_PATIENCE;
	bool writing;

	cl_plock_acquire(&osm->lock);
	writing = qos->touched.count;
	cl_plock_release(&osm->lock);
	while (writing && __atomic_load_n(&osm->stats.qp0_mads_outstanding, __ATOMIC_RELAXED) &&
	       clock_monotonic() < deadline)
		poll(NULL, 0, 1);
}

/* The limit is part of PortInfo, which only a sweep writes. */
static void set_high_limit(struct qos *qos, const struct qos_tally *tally)
{
	bool matters = false;

	for (size_t i = 0; i < qos->now->class_count; i++)
		matters |= qos->now->classes[i].high_priority;
	if (matters && tally->high_limit_differs && qos->plugin->engine.phase != PHASE_CONFIGURING)
		engine_request_sweep(&qos->plugin->engine);
}

static void report_failure(const struct qos *qos, struct diags *diags)
{
	diag_error(diags, NOWHERE, "%s; the plugin keeps trying",
		   alarm_message(&qos->plugin->engine, ALARM_QOS_UNCONFIRMED,
				 "the QoS tables could not be confirmed"));
}

/* It is for the change that began the rollout to wait for what is added to its end. */
static void append(struct qos_tasks *rollout, struct qos_task task)
{
	task.generation = rollout->items[rollout->count - 1].generation;
	array_add(rollout, task);
}

void qos_put_lanes_last(struct qos *qos, struct qos_tasks *tasks)
{
	struct qos_tasks *rollout = &qos->rollout.tasks;

	if (!rollout->count)
		return;
	array_for_each(task, tasks) {
		if (task->scope != QOS_INGRESS || task->keep_lanes)
			continue;
		append(rollout, *task);
		task->keep_lanes = true;
	}
}

/* How many tasks at the head of the list give no lane. */
static size_t count_closings(const struct qos_tasks *tasks)
{
	size_t count = 0;

	while (count < tasks->count && tasks->items[count].keep_lanes)
		count++;
	return count;
}

/* Moves the tasks that give lanes into the rollout, behind the SLs that it has yet to close. */
static void wait_for_closings(struct qos *qos, struct qos_tasks *tasks)
{
	struct qos_tasks *rollout = &qos->rollout.tasks, merged = { 0 };
	size_t own = count_closings(tasks), theirs = count_closings(rollout);

	if (!rollout->count || own == tasks->count)
		return;
	array_add_all(&merged, rollout->items, theirs);
	array_add_all(&merged, tasks->items + own, tasks->count - own);
	array_add_all(&merged, rollout->items + theirs, rollout->count - theirs);
	tasks->count = own;
	if (merged.failed) {
		array_free(&merged);
		rollout->failed = true;
		return;
	}
	merged.failed = rollout->failed;
	array_free(rollout);
	*rollout = merged;
}

/* Tells the hooks and the operator whether there is a rollout. */
static void announce(struct qos *qos)
{
	struct plugin *plugin = qos->plugin;

	cl_plock_excl_acquire(&plugin->osm->lock);
	qos->rolling_out = qos_is_rolling_out(qos);
	cl_plock_release(&plugin->osm->lock);
	if (qos->rolling_out)
		alarm_warn(&plugin->engine, ALARM_QOS_PENDING, "",
			   "wait; other changes can be made meanwhile",
			   "the QoS tables are being rewritten, so the classes are not in full "
			   "effect yet");
	else
		alarm_clear(&plugin->engine, ALARM_QOS_PENDING, "");
}

/* They go first, or an older task could give a lane to an SL that they have yet to close. */
static void join_rollout(struct qos *qos, struct qos_tasks *tasks, const struct qos_tally *tally)
{
	struct qos_rollout *rollout = &qos->rollout;

	if (qos_is_rolling_out(qos))
		array_add_all(tasks, rollout->tasks.items, rollout->tasks.count);
	else
		rollout->total = (struct qos_tally){ 0 };
	tasks->failed |= rollout->tasks.failed;
	array_free(&rollout->tasks);
	rollout->tasks = *tasks;
	*tasks = (struct qos_tasks){ 0 };
	rollout->total.high_limit_differs |= tally->high_limit_differs;
	announce(qos);
}

bool qos_carry_out(struct qos *qos, const char *action, struct qos_tasks *tasks, bool urgent,
		   const struct change *change)
{
	struct qos_tally tally = { 0 };
	bool confirmed;

	if (!tasks->count && !tasks->failed)
		return true;
	if (!change->in_sweep)
		let_reroute_finish(qos);
	array_for_each(task, tasks)
		task->generation = qos->plugin->engine.state.generation;
	qos_put_lanes_last(qos, tasks);
	wait_for_closings(qos, tasks);
	tally.deadline = urgent ? 0 : clock_monotonic() + QOS_SLICE;
	confirmed = qos_run_tasks(qos, tasks, &tally);
	if (tasks->count)
		join_rollout(qos, tasks, &tally);
	else
		set_high_limit(qos, &tally);
	if (tally.differing)
		qos_record_outcome(qos, action, &tally, change->origin);
	qos_review_backlog(qos);
	if (!confirmed)
		report_failure(qos, change->diags);
	return confirmed;
}

void qos_revisit(struct qos *qos, ib_net64_t node)
{
	if (qos->laneless && qos_is_rolling_out(qos))
		append(&qos->rollout.tasks, (struct qos_task){ .node = node, .scope = QOS_NODE });
}

void qos_release_late(struct qos *qos)
{
	struct qos_tasks tasks = { 0 };

	if (!qos->laneless || qos_is_rolling_out(qos) || qos_policing_failed(qos))
		return;
	qos_set_laneless(qos, 0);
	qos_add_every_node(qos->plugin->osm, (struct qos_task){ .vlarb_first = true }, &tasks);
	qos->backlog.failed |= tasks.failed;
	join_rollout(qos, &tasks, &(struct qos_tally){ 0 });
}

void qos_roll_on(struct qos *qos)
{
	struct qos_tally tally = { .deadline = clock_monotonic() + QOS_SLICE };
	struct qos_tally *total = &qos->rollout.total;

	if (!qos_run_tasks(qos, &qos->rollout.tasks, &tally))
		qos_review_backlog(qos);
	total->differing += tally.differing;
	total->failed += tally.failed;
	total->high_limit_differs |= tally.high_limit_differs;
	if (qos_is_rolling_out(qos))
		return;
	qos_record_outcome(qos, "rollout", total, NULL);
	announce(qos);
	set_high_limit(qos, total);
	/* An `apply` is about to be answered. A failure raises its own alarm. */
	persist(&qos->plugin->engine, NULL);
}

void qos_drop_rollout(struct qos *qos)
{
	qos->rollout.total.cut_short |= qos_is_rolling_out(qos);
	array_free(&qos->rollout.tasks);
	qos_set_laneless(qos, 0);
	announce(qos);
}

static bool has_task_of(const struct qos_tasks *tasks, uint64_t generation)
{
	array_for_each(task, tasks)
		if (task->generation == generation)
			return true;
	return false;
}

bool qos_unfinished(void *self, uint64_t generation, struct diags *diags)
{
	struct qos *qos = self;
	bool left = has_task_of(&qos->rollout.tasks, generation);

	if (left && engine_is_master(&qos->plugin->engine))
		return true;
	if (!diags)
		return false;
	if (left || qos->rollout.total.cut_short)
		diag_error(diags, NOWHERE,
			   "this subnet manager gave up QoS before all tables were written; see "
			   "`ibtenant status`");
	else if (qos->backlog.count || qos->backlog.failed)
		report_failure(qos, diags);
	return false;
}
