/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps OpenSM's routing in line with the policy, and reports where it is not. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/alarm.h"
#include "engine/core/feature.h"
#include "engine/store/persist.h"
#include "plugin/core/plugin.h"
#include "plugin/routing/list.h"
#include "plugin/routing/tenant.h"
#include "policy/routing/ftree.h"
#include "policy/routing/routing.h"

struct routing {
	struct plugin *plugin;
	struct tenant_engine *tenant;
	struct routing_list *list;

	struct decisions *followed; /* what OpenSM's list and `tenant` were last set from */
	bool reroute_due;           /* a change awaits the request for a reroute */
	bool pending;               /* OpenSM has yet to route by `followed` */
	bool multicast_is_stale;    /* a reroute leaves multicast trees as they are */

	json_t *summary; /* of the last routing, as it was recorded */
	uint64_t runs;
	struct routing_outcome outcome; /* zero unless `tenant` ran; without its breaches */
};

static void *create(struct engine *engine)
{
	struct plugin *plugin = plugin_of(engine);
	struct routing *routing = calloc(1, sizeof(*routing));

	if (!routing)
		return NULL;
	routing->plugin = plugin;
	/* Registering cannot be undone, so it comes last. */
	routing->list = routing_list_new(plugin->osm);
	routing->tenant = routing->list ? tenant_engine_new(plugin->osm) : NULL;
	if (routing->tenant)
		return routing;
	if (routing->list)
		routing_list_free(routing->list);
	free(routing);
	return NULL;
}

static void destroy(void *self)
{
	struct routing *routing = self;

	routing_list_free(routing->list);
	tenant_engine_free(routing->tenant);
	decisions_unref(routing->followed);
	json_decref(routing->summary);
	free(routing);
}

static bool is_tenant(const struct osm_routing_engine *used)
{
	return used && strcmp(used->name, TENANT_ENGINE) == 0;
}

static bool tighten(void *self, const struct change *change)
{
	struct routing *routing = self;
	struct decisions *decisions = routing->plugin->engine.decisions;
	osm_opensm_t *osm = routing->plugin->osm;
	bool changed = !routing->followed || !routing_same_request(routing->followed, decisions);
	int error = 0;

	tenant_engine_request(routing->tenant, decisions);
	if (changed || change->in_sweep) {
		CL_PLOCK_EXCL_ACQUIRE(&osm->lock);
		if (changed)
			error = routing_list_follow(routing->list, decisions->policy,
						    routing->tenant);
		/* The cache would skip `tenant`, which keeps routes stable by itself. */
		if (changed || is_tenant(osm->routing_engine_used))
			osm_ucast_cache_invalidate(&osm->sm.ucast_mgr);
		CL_PLOCK_RELEASE(&osm->lock);
	}
	if (error) {
		diag_error(change->diags, decisions->policy->routing.place,
			   "cannot hand the routing section to OpenSM: %s; it will be tried again",
			   strerror(-error));
		return false;
	}
	decisions_unref(routing->followed);
	routing->followed = decisions_ref(decisions);
	routing->pending |= changed || change->in_sweep;
	routing->reroute_due = !change->in_sweep && (routing->reroute_due || changed);
	if (change->in_sweep)
		routing->multicast_is_stale = false;
	return true;
}

static void reroute_if_due(struct routing *routing)
{
	osm_opensm_t *osm = routing->plugin->osm;

	if (!routing->reroute_due || !engine_may_write(&routing->plugin->engine))
		return;
	routing->reroute_due = false;
	routing->multicast_is_stale = true;
	osm->subn.force_reroute = TRUE;
	osm_sm_signal(&osm->sm, OSM_SIGNAL_SWEEP);
}

static bool loosen(void *self, const struct change *change)
{
	(void)change;
	reroute_if_due(self);
	return true;
}

/* The routing engines asked for, in order. */
static json_t *wanted_engines(const struct routing *routing)
{
	const struct routing_choice *choice = &routing->followed->policy->routing;
	const char *configured = routing->plugin->osm->subn.opt.routing_engine_names;
	json_t *names = json_array();
	char name[ENGINE_NAME_SIZE];

	for (size_t i = 0; i < choice->engine_count; i++)
		names = json_append(names, json_text(choice->engines[i]));
	while (!choice->engine_count && routing_next_engine(&configured, name))
		if (strcmp(name, "no_fallback") != 0)
			names = json_append(names, json_text(name));
	return names;
}

static void explain_fallback(const struct routing *routing, const char *wanted, const char *used,
			     struct buf *out)
{
	const struct policy *policy = routing->followed->policy;
	struct diags diags = { 0 };

	if (strcmp(wanted, TENANT_ENGINE) == 0) {
		buf_puts(out, routing->outcome.error == -ENOTCONN ?
				      "mend the cables between the switches, which fall apart" :
				      "free some memory on the subnet manager's host");
		return;
	}
	if (osm_routing_engine_type(wanted) == OSM_ROUTING_ENGINE_TYPE_UNKNOWN) {
		buf_puts(out, "name an engine that this OpenSM has");
		return;
	}
	if (strcmp(wanted, "ftree") == 0 &&
	    (policy->routing.root_count || !routing->plugin->osm->subn.opt.root_guid_file))
		ftree_check(routing->followed, used, &diags);
	buf_puts(out, diags.warnings && diags.list.count ?
			      diags.list.items->message :
			      "see OpenSM's log for the reason; mend the fabric, name roots, or "
			      "choose another engine");
	diags_free(&diags);
}

static void restate_fallback(struct routing *routing, const char *wanted, const char *used)
{
	struct buf fix = { 0 };

	alarms_review(&routing->plugin->engine, ALARM_ROUTING_FALLBACK);
	if (wanted) {
		explain_fallback(routing, wanted, used ? used : "no engine", &fix);
		if (used)
			alarm_raise(&routing->plugin->engine, ALARM_ROUTING_FALLBACK, wanted,
				    buf_text(&fix),
				    "routing engine %s did not run; OpenSM fell back to %s", wanted,
				    used);
		else
			alarm_raise(&routing->plugin->engine, ALARM_ROUTING_FALLBACK, wanted,
				    buf_text(&fix),
				    "routing engine %s did not run, and opensm.conf's no_fallback "
				    "leaves the fabric without new routes",
				    wanted);
	}
	alarms_settle(&routing->plugin->engine, ALARM_ROUTING_FALLBACK);
	buf_free(&fix);
}

/* Under any other routing engine, no reservation holds. */
static json_t *all_reservations_broken(const struct policy *policy)
{
	json_t *breaches = json_array();

	for (size_t i = 0; i < policy->partition_count; i++) {
		const char *name = policy->partitions[i].name;

		if (policy->partitions[i].spine_count)
			breaches = json_append(
				breaches,
				json_pack("{ss ss++}", "tenant", name, "message",
					  "the spines of tenant \"", name,
					  "\" are shared, as the \"tenant\" engine is not in use"));
	}
	return breaches;
}

static void restate_breaches(struct routing *routing, const json_t *breaches, bool by_tenant)
{
	const char *fix = by_tenant ? "mend the cabling, or change the reserved spines; until then "
				      "traffic takes other spines" :
				      "put \"tenant\" first in the routing section's engine list";
	const json_t *breach;
	size_t i;

	alarms_review(&routing->plugin->engine, ALARM_RESERVATION);
	json_array_foreach(breaches, i, breach)
		alarm_raise(&routing->plugin->engine, ALARM_RESERVATION,
			    json_member_text(breach, "tenant", ""), fix, "%s",
			    json_member_text(breach, "message", ""));
	alarms_settle(&routing->plugin->engine, ALARM_RESERVATION);
}

/* Takes `summary`. A fabric where no one has said anything about routing gets no record. */
static void record(struct routing *routing, json_t *summary, bool worth_noting)
{
	if (!summary)
		return;
	if (routing->summary ? !json_equal(routing->summary, summary) : worth_noting)
		record_event(routing->plugin->engine.log, "routing", json_deep_copy(summary), NULL);
	json_decref(routing->summary);
	routing->summary = summary;
}

/* `used` is NULL if every routing engine has failed. */
static void report(struct routing *routing, const struct osm_routing_engine *used)
{
	const struct policy *policy = routing->followed->policy;
	json_t *wanted = wanted_engines(routing), *breaches;
	const char *first = json_string_value(json_array_get(wanted, 0));
	bool fallback = first && (!used || strcmp(first, used->name) != 0);

	routing->outcome = tenant_engine_outcome(routing->tenant);
	breaches = routing->outcome.breaches;
	if (!is_tenant(used)) {
		json_decref(breaches);
		breaches = all_reservations_broken(policy);
		routing->outcome = (struct routing_outcome){ .error = routing->outcome.error };
		tenant_engine_forget(routing->tenant);
	}
	routing->outcome.breaches = NULL;
	if (wanted && breaches) {
		record(routing,
		       json_pack("{ss? sO ss sb sO}", "engine", used ? used->name : NULL, "wanted",
				 wanted, "chosen_by",
				 policy->routing.engine_count ? "policy" : "opensm.conf",
				 "fallback", fallback, "breaches", breaches),
		       first || json_array_size(breaches));
		restate_fallback(routing, fallback ? first : NULL, used ? used->name : NULL);
		restate_breaches(routing, breaches, is_tenant(used));
	}
	json_decref(wanted);
	json_decref(breaches);
	routing->pending = false;
	routing->runs++;
	/* A failure raises its own alarm, and the records stay queued. */
	persist(&routing->plugin->engine, NULL);
}

static void rebuild_multicast(osm_opensm_t *osm)
{
	CL_PLOCK_EXCL_ACQUIRE(&osm->lock);
	for (unsigned int mlid = IB_LID_MCAST_START_HO; mlid <= osm->subn.max_mcast_lid_ho; mlid++)
		if (osm->subn.mboxes[mlid - IB_LID_MCAST_START_HO])
			osm_sm_reroute_mlid(&osm->sm, cl_hton16((uint16_t)mlid));
	CL_PLOCK_RELEASE(&osm->lock);
}

/* This runs on the thread that routes, so the routing engine in use cannot change. */
static void routed(void *self)
{
	struct routing *routing = self;
	osm_opensm_t *osm = routing->plugin->osm;

	/* If another reroute is on its way, these routes answer an older request. */
	if (!routing->followed || routing->reroute_due || osm->subn.force_reroute)
		return;
	if (routing->multicast_is_stale && !osm->subn.opt.disable_multicast)
		rebuild_multicast(osm);
	routing->multicast_is_stale = false;
	/* With no switch, OpenSM runs no routing engine. */
	if (osm->routing_engine_used)
		report(routing, osm->routing_engine_used);
	routing->pending = false;
}

/* When every routing engine fails, OpenSM ends the sweep without an event. */
static void notice_total_failure(struct routing *routing)
{
	osm_opensm_t *osm = routing->plugin->osm;

	if (routing->pending && osm->no_fallback_routing_engine &&
	    osm->subn.subnet_initialization_error && !osm->routing_engine_used)
		report(routing, NULL);
}

static void tick(void *self, int64_t now)
{
	(void)now;
	reroute_if_due(self);
	notice_total_failure(self);
}

static void status(void *self, json_t *reply)
{
	const struct routing *routing = self;
	json_t *member = routing->summary ? json_deep_copy(routing->summary) :
					    json_pack("{sn s[] sn sb s[]}", "engine", "wanted",
						      "chosen_by", "fallback", false, "breaches");
	const struct routing_outcome *outcome = &routing->outcome;

	member = json_with(member, "pending", json_boolean(routing->pending));
	member = json_with(member, "runs", json_integer((json_int_t)routing->runs));
	member = json_with(member, "last_run_us",
			   outcome->time ? json_integer(outcome->time) : json_null());
	member = json_with(member, "entries_changed",
			   outcome->time ? json_integer((json_int_t)outcome->entries_changed) :
					   json_null());
	json_object_set_new(reply, "routing", member);
}

const struct feature routing_feature = {
	.name = "routing",
	.create = create,
	.destroy = destroy,
	.tighten = tighten,
	.loosen = loosen,
	.routed = routed,
	.tick = tick,
	.status = status,
};
