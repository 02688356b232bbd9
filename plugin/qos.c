/* SPDX-License-Identifier: BSD-2-Clause */
/* The QoS feature: follows each change of policy, closing SLs first and opening them last. */
#include "plugin/qos.h"

#include <stdlib.h>
#include <string.h>

#include <opensm/osm_qos_policy.h>

#include "lib/text.h"
#include "plugin/persist.h"

static const char no_rules[] = "qos-levels\nqos-level\nname: DEFAULT\nsl: 0\nend-qos-level\n"
			       "end-qos-levels\n";

static void *qos_create(struct plugin *plugin)
{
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

	/* OpenSM frees this name. The engines are gone already. */
	if (qos->now)
		qos->plugin->osm->subn.opt.qos_policy_file = qos->configured_file;
	qos_police_free(qos->now);
	qos_police_free(qos->earlier);
	memfile_close(&qos->rules_file);
	buf_free(&qos->touched);
	buf_free(&qos->rules);
	buf_free(&qos->rollout.tasks);
	buf_free(&qos->backlog);
	buf_free(&qos->held);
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
	buf_reset(&qos->touched);
	cl_plock_release(&osm->lock);

	qos_drop_rollout(qos);
	buf_reset(&qos->backlog);
	qos_review_backlog(qos);
	alarm_clear(qos->plugin, "qos_lanes", "");
	qos->pass_running = false;
}

static void qos_discovered(void *self)
{
	struct qos *qos = self;

	if (!qos->now)
		return;
	cl_plock_excl_acquire(&qos->plugin->osm->lock);
	qos_hold_on(qos);
	cl_plock_release(&qos->plugin->osm->lock);
}

/* Classes are never accepted with such an engine, but opensm.conf can change under them. */
static bool yields_to_engine(struct qos *qos)
{
	struct plugin *plugin = qos->plugin;
	const char *engine = qos_rival_engine(plugin->osm);

	if (engine && plugin->policy->class_count)
		alarm_raise(plugin, "qos_engine", "",
			    "choose another routing engine, or remove the QoS classes",
			    "routing engine %s needs the service levels for itself, so the QoS "
			    "classes are not in effect",
			    engine);
	else
		alarm_clear(plugin, "qos_engine", "");
	/* If it comes as the last class goes, and OpenSM will write no maps, ours must be opened.
	 */
	return engine && (plugin->policy->class_count || qos->configured_on);
}

static void review_lanes(struct qos *qos)
{
	const struct decisions *decisions = qos->now->decisions;
	struct qos_shortage shortage = qos_find_shortage(decisions);
	struct buf what = { 0 };

	if (!shortage.example) {
		alarm_clear(qos->plugin, "qos_lanes", "");
		return;
	}
	qos_describe_shortage(decisions->policy, &shortage, &what);
	alarm_raise(qos->plugin, "qos_lanes", "",
		    "give those ports more lanes (see max_op_vls in opensm.conf), or merge classes",
		    "%s; there, the classes left over share the lane of SL 0", buf_text(&what));
	buf_free(&what);
}

static bool same_classes(const struct policy *a, const struct policy *b)
{
	for (size_t i = 0; a->class_count == b->class_count && i < a->class_count; i++) {
		const struct qos_class *x = &a->classes[i], *y = &b->classes[i];

		if (x->sl != y->sl || x->share != y->share || x->police != y->police ||
		    x->high_priority != y->high_priority || strcmp(x->name, y->name) != 0)
			return false;
	}
	return a->class_count == b->class_count;
}

static uint16_t levels_of(const struct qos_police *police)
{
	uint16_t levels = 0;

	for (size_t i = 0; police && i < police->decisions->policy->class_count; i++)
		levels |= 1U << police->decisions->policy->classes[i].sl;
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
	qos_hold_on(qos);
	cl_plock_release(&qos->plugin->osm->lock);
	return replaced;
}

/* An SL that an earlier round failed to close is this round's business too. */
static void add_unclosed(struct qos *qos, struct buf *tasks)
{
	struct qos_task *backlog = BUF_ITEMS(&qos->backlog, struct qos_task);
	size_t kept = 0;

	for (size_t i = 0; i < BUF_COUNT(&qos->backlog, struct qos_task); i++) {
		if (backlog[i].scope == QOS_INGRESS)
			buf_add(tasks, &backlog[i], sizeof(*backlog));
		else
			backlog[kept++] = backlog[i];
	}
	buf_truncate(&qos->backlog, kept * sizeof(*backlog));
}

static void keep_lanes(struct buf *tasks)
{
	for (size_t i = 0; i < BUF_COUNT(tasks, struct qos_task); i++)
		BUF_ITEMS(tasks, struct qos_task)[i].keep_lanes = true;
}

static bool take_decisions(struct qos *qos, struct qos_police *next, const struct change *change)
{
	struct qos_police *before = publish(qos, next);
	bool new_classes =
		!before || !same_classes(before->decisions->policy, next->decisions->policy);
	uint16_t newly_policed = next->policed & ~(before ? before->policed : 0);
	struct buf closings = { 0 }, rewrite = { 0 };
	bool confirmed;

	if (new_classes)
		qos_record_classes(qos, change->origin);
	if (new_classes || change->in_sweep)
		review_lanes(qos);
	add_unclosed(qos, &closings);
	if (!change->before) {
		/* In its first sweep as master, OpenSM writes everything anyway. */
		qos->check_everything = true;
		newly_policed = 0;
	}
	qos_plan_policing(qos, before, true, next->policed & ~newly_policed, change->origin,
			  &closings);
	if (new_classes && change->before) {
		/* An SL is closed wherever it must be before any switch gives it a lane. */
		qos_plan_policing(qos, before, true, newly_policed, change->origin, &rewrite);
		keep_lanes(&closings);
		keep_lanes(&rewrite);
		qos_add_every_node(
			qos,
			(struct qos_task){ .weights_first = levels_of(next) & ~levels_of(before) },
			&rewrite);
	}
	if (before != qos->earlier)
		qos_police_free(before);

	/* A port that leaves a class must lose its SL before it gets new keys. */
	confirmed = qos_carry_out(qos, "tighten", &closings, true, change);
	return qos_carry_out(qos, "tighten", &rewrite, false, change) && confirmed;
}

/* A frozen fabric has another manager's tables, and opensm.conf's would end their policing. */
static void hold_off(struct qos *qos, bool off, const struct change *change)
{
	struct plugin *plugin = qos->plugin;

	if (!off && !qos->held_off)
		return;
	cl_plock_excl_acquire(&plugin->osm->lock);
	qos_hold_off(qos, off);
	cl_plock_release(&plugin->osm->lock);
	if (plugin->osm->subn.opt.qos && !plugin->policy->class_count && !change->in_sweep)
		plugin_request_sweep(plugin);
}

static bool qos_tighten(void *self, const struct change *change)
{
	struct qos *qos = self;
	struct plugin *plugin = qos->plugin;
	bool yields = yields_to_engine(qos);
	/* Our policy may be too old for a frozen fabric. */
	bool hands_off = yields || plugin->state.frozen;

	if (hands_off || !change->before)
		stand_down(qos);
	hold_off(qos, plugin->state.frozen && !yields && plugin->policy->class_count, change);
	if (hands_off || (!qos->now && !plugin->policy->class_count))
		return true;

	struct qos_police *next = qos_police_new(plugin->decisions);

	if (!next) {
		diag_no_memory(change->diags);
		return false;
	}
	return take_decisions(qos, next, change);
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

	if (qos->now->decisions->policy->class_count || qos->earlier || qos->backlog.length ||
	    qos_is_rolling_out(qos))
		return;
	stand_down(qos);
	if (plugin->osm->subn.opt.qos && plugin->phase != PHASE_CONFIGURING)
		plugin_request_sweep(plugin);
}

static bool qos_loosen(void *self, const struct change *change)
{
	struct qos *qos = self;
	struct plugin *plugin = qos->plugin;
	struct qos_police *earlier = qos->earlier;
	struct buf tasks = { 0 };
	bool confirmed;

	if (!qos->now)
		return true;
	if (earlier) {
		qos_plan_policing(qos, earlier, false, earlier->policed, change->origin, &tasks);
		/* No grant without a record. */
		if (tasks.length && persist(plugin, NULL)) {
			buf_free(&tasks);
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

	if (!plugin_may_write(qos->plugin))
		return;
	if (qos->now) {
		qos_retry(qos, now);
		/* Tables that are yet to be written have not drifted. */
		if (qos_is_rolling_out(qos))
			qos_roll_on(qos);
		else
			qos_watch(qos, now);
		retire_if_idle(qos);
	}
	if (qos->links_wait && !qos->backlog.length) {
		qos->links_wait = false;
		plugin_request_sweep(qos->plugin);
	}
}

static void qos_status(void *self, json_t *status)
{
	const struct qos *qos = self;

	json_object_set_new(status, "qos",
			    json_pack("{sb so so}", "active", qos->now != NULL, "classes",
				      qos_classes_to_json(qos->plugin->policy), "last_verified",
				      json_time(qos->last_verified)));
}

const struct feature qos_feature = {
	.name = "qos",
	.create = qos_create,
	.destroy = qos_destroy,
	.discovered = qos_discovered,
	.tighten = qos_tighten,
	.loosen = qos_loosen,
	.routed = qos_routed,
	.subnet_up = qos_subnet_up,
	.tick = qos_tick,
	.unfinished = qos_unfinished,
	.status = qos_status,
};
