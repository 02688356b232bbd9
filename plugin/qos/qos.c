/* SPDX-License-Identifier: BSD-2-Clause */
/* The QoS feature: follows each change of policy, closing SLs first and opening them last. */
#include <stdlib.h>
#include <string.h>

#include "engine/core/alarm.h"
#include "engine/shared/commit.h"
#include "engine/store/persist.h"
#include "plugin/core/features.h"
#include "plugin/qos/hooks.h"
#include "plugin/qos/policing.h"
#include "plugin/qos/record.h"
#include "plugin/qos/rollout.h"
#include "plugin/qos/running.h"
#include "plugin/qos/sweep.h"
#include "plugin/qos/watch.h"
#include "plugin/qos/work.h"
#include "policy/qos/qos.h"

#include <opensm/osm_qos_policy.h>

static const char no_rules[] = "qos-levels\nqos-level\nname: DEFAULT\nsl: 0\nend-qos-level\n"
			       "end-qos-levels\n";

static void *qos_create(struct engine *engine)
{
	struct plugin *plugin = plugin_of(engine);
	struct qos *qos = calloc(1, sizeof(*qos));

	if (!qos || memfile_open(&qos->rules_file, no_rules, strlen(no_rules))) {
		free(qos);
		return NULL;
	}
	qos->plugin = plugin;
	return qos;
}

static void qos_destroy(void *self)
{
	struct qos *qos = self;

	/* OpenSM frees this name. The routing engines are gone already. */
	if (qos->now)
		qos->plugin->osm->subn.opt.qos_policy_file = qos->configured_file;
	qos_police_free(qos->now);
	qos_police_free(qos->earlier);
	memfile_close(&qos->rules_file);
	array_free(&qos->touched);
	buf_free(&qos->rules);
	array_free(&qos->rollout.tasks);
	array_free(&qos->backlog);
	array_free(&qos->kept_down);
	qos_forget_running(qos);
	free(qos);
}

/* Gives QoS back to opensm.conf, and leaves the devices as they are. */
static void stand_down(struct qos *qos)
{
	osm_opensm_t *osm = qos->plugin->osm;

	if (!qos->now)
		return;
	cl_plock_excl_acquire(&osm->lock);
	qos_hand_back(qos);
	qos_police_free(qos->now);
	qos_police_free(qos->earlier);
	qos->now = qos->earlier = NULL;
	array_reset(&qos->touched);
	cl_plock_release(&osm->lock);

	qos_drop_rollout(qos);
	array_reset(&qos->backlog);
	qos_review_backlog(qos);
	alarm_clear(&qos->plugin->engine, ALARM_QOS_LANES, "");
	qos->pass_running = qos->check_everything = false;
}

static void qos_discovered(void *self)
{
	struct qos *qos = self;

	if (!qos->now)
		return;
	cl_plock_excl_acquire(&qos->plugin->osm->lock);
	qos_reassert(qos);
	cl_plock_release(&qos->plugin->osm->lock);
}

/* Classes are never accepted with such a routing engine, but opensm.conf can change under them. */
static bool yields_to_rival(struct qos *qos)
{
	struct plugin *plugin = qos->plugin;
	const char *rival = qos_rival_engine(plugin->osm);

	if (rival && plugin->engine.policy->class_count)
		alarm_raise(&plugin->engine, ALARM_QOS_ENGINE, "",
			    "choose another routing engine, or remove the QoS classes",
			    "routing engine %s needs the service levels for itself, so the QoS "
			    "classes are not in effect",
			    rival);
	else
		alarm_clear(&plugin->engine, ALARM_QOS_ENGINE, "");
	/* With no class left and OpenSM's own QoS off, only we can open the SLs that we closed. */
	return rival && (plugin->engine.policy->class_count || qos->configured_on);
}

static void review_lanes(struct qos *qos)
{
	const struct decisions *decisions = qos->now->decisions;
	struct qos_shortage shortage = qos_find_shortage(decisions);
	struct buf what = { 0 };

	if (!shortage.example) {
		alarm_clear(&qos->plugin->engine, ALARM_QOS_LANES, "");
		return;
	}
	qos_describe_shortage(decisions->policy, &shortage, &what);
	alarm_raise(&qos->plugin->engine, ALARM_QOS_LANES, "",
		    "give those ports more lanes (see max_op_vls in opensm.conf), or merge classes",
		    "%s; there, the classes left over share the lane of SL 0", buf_text(&what));
	buf_free(&what);
}

static bool has_class_like(const struct qos_police *police, const struct qos_class *x)
{
	for (size_t i = 0; i < police->class_count; i++) {
		const struct qos_class *y = &police->classes[i];

		if (x->sl == y->sl)
			return x->share == y->share && x->police == y->police &&
			       x->high_priority == y->high_priority && !strcmp(x->name, y->name);
	}
	return false;
}

static bool same_classes(const struct qos_police *a, const struct qos_police *b)
{
	for (size_t i = 0; i < a->class_count; i++)
		if (!has_class_like(b, &a->classes[i]))
			return false;
	return a->class_count == b->class_count && a->policed == b->policed;
}

static uint16_t levels_of(const struct qos_police *police)
{
	uint16_t levels = 0;

	for (size_t i = 0; police && i < police->class_count; i++)
		levels |= 1U << police->classes[i].sl;
	return levels;
}

/* Shows the hooks the new decisions. Returns those that they replace, for the caller to free. */
static struct qos_police *publish(struct qos *qos, struct qos_police *next)
{
	struct qos_police *replaced = qos->now;

	cl_plock_excl_acquire(&qos->plugin->osm->lock);
	if (!replaced)
		qos_take_over(qos);
	qos->now = next;
	if (!qos->earlier)
		qos->earlier = replaced;
	qos->memo.built = false;
	qos_reassert(qos);
	cl_plock_release(&qos->plugin->osm->lock);
	return replaced;
}

/* An SL that an earlier round failed to close is this round's business too. */
static void add_unclosed(struct qos *qos, struct qos_tasks *tasks)
{
	array_for_each(task, &qos->backlog)
		if (task->scope == QOS_INGRESS)
			array_add(tasks, *task);
	array_keep_if(task, &qos->backlog, task->scope != QOS_INGRESS);
}

static void keep_lanes(struct qos_tasks *tasks)
{
	array_for_each(task, tasks)
		task->keep_lanes = true;
}

/* A new SL is closed wherever it must be before any switch gives it a lane. */
static void plan_rewrite(struct qos *qos, const struct qos_police *before,
			 const struct origin *origin, struct qos_tasks *tasks)
{
	uint16_t policed = qos->now->policed, added = levels_of(qos->now) & ~levels_of(before);
	struct qos_task release = { .scope = QOS_RELEASE, .levels = added & policed };

	qos_set_laneless(qos, (qos->laneless | added) & policed);
	qos_plan_policing(qos, before, true, policed & ~(before ? before->policed : 0), origin,
			  tasks);
	if (release.levels)
		array_add(tasks, release);
	keep_lanes(tasks);
	qos_add_every_node(qos->plugin->osm, (struct qos_task){ .vlarb_first = added }, tasks);
}

static bool take_decisions(struct qos *qos, struct qos_police *next, const struct change *change)
{
	struct qos_police *before = publish(qos, next);
	bool new_classes = !before || !same_classes(before, next);
	/* Newly policed SLs are left to the rewrite, but the first round as master has none. */
	uint16_t urgent = !change->before ? next->policed : before ? before->policed : 0;
	struct qos_tasks closings = { 0 }, rewrite = { 0 };
	bool confirmed;

	if (new_classes)
		qos_record_classes(qos, change->origin);
	if (new_classes || change->in_sweep)
		review_lanes(qos);
	qos->check_everything |= !change->before;
	add_unclosed(qos, &closings);
	qos_plan_policing(qos, before, true, urgent, change->origin, &closings);
	qos_plan_grants(qos, urgent & ~qos->laneless, &closings);
	qos_sort_tasks(&closings);
	if (new_classes && change->before) {
		keep_lanes(&closings);
		plan_rewrite(qos, before, change->origin, &rewrite);
	}
	if (before != qos->earlier)
		qos_police_free(before);

	/* A port that leaves a class must lose its SL before it gets new keys. */
	confirmed = qos_carry_out(qos, "tighten", &closings, true, change);
	if (!change->before && qos_policing_failed(qos))
		qos_set_laneless(qos, next->policed & ~qos->found.running.levels);
	return qos_carry_out(qos, "tighten", &rewrite, false, change) && confirmed;
}

/* Our tables would drop the SLs that such a routing engine picks, or put them all on one lane. */
static void have_opensm_write(struct qos *qos, bool on, const struct change *change)
{
	struct plugin *plugin = qos->plugin;

	if (!on && !qos->forced_on)
		return;
	cl_plock_excl_acquire(&plugin->osm->lock);
	qos_force_on(qos, on);
	cl_plock_release(&plugin->osm->lock);
	if (plugin->osm->subn.opt.qos && !plugin->engine.policy->class_count && !change->in_sweep)
		engine_request_sweep(&plugin->engine);
}

/* Keys that agree say nothing of the classes, which only an apply or a SIGHUP settles. */
static bool classes_may_be_out_of_date(struct qos *qos, const struct change *change)
{
	const struct plugin *plugin = qos->plugin;

	if (!change->before)
		qos->files_asked_for = change->origin->actor;
	else if (strcmp(change->before->policy->bundle->files_digest,
			plugin->engine.policy->bundle->files_digest) != 0)
		qos->files_asked_for = true;
	return (plugin->engine.state.doubt && !qos->files_asked_for) ||
	       port_notes_count(&plugin->engine.state.notes, HOLD_HELD) ||
	       commit_cannot_claim(&plugin->engine);
}

/* With no class in the policy, the devices may still have some: to be kept, or to be removed. */
static bool has_work(const struct qos *qos)
{
	const struct qos_running *running = &qos->found.running;

	/* Tables that police nothing may be opensm.conf's. */
	return qos->now || qos->plugin->engine.policy->class_count || running->policed ||
	       (running->levels && !qos->plugin->osm->subn.opt.qos);
}

static bool qos_tighten(void *self, const struct change *change)
{
	struct qos *qos = self;
	struct plugin *plugin = qos->plugin;
	bool yields = yields_to_rival(qos), in_doubt = classes_may_be_out_of_date(qos, change);
	bool confirmed = true, unknown = false;

	if (yields || !change->before)
		stand_down(qos);
	have_opensm_write(qos, yields && plugin->engine.policy->class_count, change);
	if (in_doubt && !yields && (!qos->found.read || (change->in_sweep && change->before)))
		qos_read_running(qos);
	if (!yields && has_work(qos)) {
		struct qos_police *next = qos_police_new(plugin->engine.decisions);

		if (!next)
			diag_no_memory(change->diags);
		else if (in_doubt)
			qos_keep_running(qos, next);
		confirmed = next && take_decisions(qos, next, change);
		unknown = !next || qos->backlog.failed;
	}
	qos_mark_unpoliced(qos, unknown);
	if (!in_doubt)
		qos_forget_running(qos);
	return confirmed;
}

static bool serve_path_rules(struct qos *qos, const struct change *change)
{
	osm_opensm_t *osm = qos->plugin->osm;
	struct buf rules = { 0 };
	bool served;

	qos_path_rules(qos->now->decisions, QOS_RULES_EXCEPTIONS, &rules);
	if (!rules.failed && !strcmp(buf_text(&rules), buf_text(&qos->rules))) {
		buf_free(&rules);
		return true;
	}
	/* The parser has global state, and the SA reads its result: both are under this lock. */
	cl_plock_excl_acquire(&osm->lock);
	served = !rules.failed && !memfile_replace(&qos->rules_file, rules.data, rules.length) &&
		 (change->in_sweep || !osm_qos_parse_policy_file(&osm->subn));
	qos_clear_default_level(osm);
	cl_plock_release(&osm->lock);

	buf_free(&qos->rules);
	qos->rules = rules;
	if (!served) {
		buf_reset(&qos->rules);
		diag_error(change->diags, NOWHERE,
			   "OpenSM could not be given the QoS path rules; see its log");
	}
	return served;
}

/* Once the last class is gone and no device drops its SL any more, opensm.conf rules again. */
static void retire_if_idle(struct qos *qos)
{
	struct plugin *plugin = qos->plugin;

	if (qos->now->class_count || qos->now->policed || qos->earlier || qos->backlog.count ||
	    qos->check_everything || qos_is_rolling_out(qos))
		return;
	stand_down(qos);
	if (plugin->osm->subn.opt.qos && plugin->engine.phase != PHASE_CONFIGURING)
		engine_request_sweep(&plugin->engine);
}

static bool qos_loosen(void *self, const struct change *change)
{
	struct qos *qos = self;
	struct plugin *plugin = qos->plugin;
	struct qos_police *earlier = qos->earlier;
	struct qos_tasks tasks = { 0 };
	bool confirmed;

	if (!qos->now)
		return true;
	if (earlier) {
		qos_plan_policing(qos, earlier, false, earlier->policed, change->origin, &tasks);
		/* No grant without a record. */
		if (tasks.count && persist(&plugin->engine, NULL)) {
			array_free(&tasks);
			return false;
		}
		cl_plock_excl_acquire(&plugin->osm->lock);
		qos->earlier = NULL;
		cl_plock_release(&plugin->osm->lock);
		qos_police_free(earlier);
	}
	confirmed = qos_carry_out(qos, "loosen", &tasks, false, change);
	confirmed &= serve_path_rules(qos, change);
	retire_if_idle(qos);
	return confirmed;
}

static void qos_tick(void *self, int64_t now)
{
	struct qos *qos = self;

	if (!engine_may_write(&qos->plugin->engine))
		return;
	if (qos->now) {
		qos_retry(qos, now);
		qos_release_late(qos);
		/* Tables that are yet to be written have not drifted. */
		if (qos_is_rolling_out(qos))
			qos_roll_on(qos);
		else
			qos_watch(qos, now);
		retire_if_idle(qos);
	}
	if (qos->links_wait && !qos->backlog.count) {
		qos->links_wait = false;
		engine_request_sweep(&qos->plugin->engine);
	}
}

static void qos_status(void *self, json_t *status)
{
	const struct qos *qos = self;
	const struct policy *policy = qos->plugin->engine.policy;
	json_t *classes = qos->now && engine_is_master(&qos->plugin->engine) ?
				  qos_classes_to_json(qos->now->classes, qos->now->class_count) :
				  qos_classes_to_json(policy->classes, policy->class_count);

	json_object_set_new(status, "qos",
			    json_pack("{sb so so}", "active", qos->now != NULL, "classes", classes,
				      "last_verified", json_time(qos->last_verified)));
}

const struct feature qos_feature = {
	.name = "qos",
	.create = qos_create,
	.destroy = qos_destroy,
	.discovered = qos_discovered,
	.prepare = qos_prepare,
	.tighten = qos_tighten,
	.loosen = qos_loosen,
	.routed = qos_routed,
	.subnet_up = qos_subnet_up,
	.tick = qos_tick,
	.unfinished = qos_unfinished,
	.status = qos_status,
};
