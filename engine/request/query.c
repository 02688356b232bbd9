/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `status`, `ports`, `switches` and `policy`. */
#include "engine/request/query.h"

#include "audit/files.h"
#include "engine/core/alarm.h"
#include "engine/core/feature.h"
#include "engine/generation/files.h"
#include "engine/ports/holds.h"
#include "engine/ports/lingering.h"
#include "engine/ports/ports.h"
#include "engine/shared/roster.h"
#include "engine/shared/shared.h"
#include "engine/trust/mastership.h"
#include "policy/explain.h"
#include "policy/isolated.h"

/* A port of the policy that ought to be on the fabric, and is not. */
static bool is_absent(const struct decision *decision)
{
	return !decision->seen && decision->status == PORT_ASSIGNED;
}

static json_t *ports_summary(const struct engine *engine)
{
	json_int_t total = 0, assigned = 0, quarantined = 0, unconfirmed = 0, not_enforced = 0;
	json_int_t held = 0, in_doubt = 0, absent = 0, isolated = 0;

	if (engine_is_master(engine)) {
		held = (json_int_t)port_notes_held(&engine->state.notes);
		in_doubt = (json_int_t)port_notes_count(&engine->state.notes, HOLD_IN_DOUBT);
		unconfirmed = (json_int_t)lingering_owing_ports(engine);
		for (size_t i = 0; i < engine->decisions->count; i++)
			absent += is_absent(&engine->decisions->ports[i]);
	}
	for (size_t i = 0; engine_is_master(engine) && i < engine->ports.count; i++) {
		const struct tracked_port *port = engine->ports.items[i];

		unconfirmed += !port->confirmed && !lingering_is_owing(engine, port->guid);
		not_enforced += !port->enforced;
		if (port->decision->seen->node->type == NODE_SWITCH)
			continue;
		total++;
		assigned += port->decision->status == PORT_ASSIGNED;
		quarantined += port_is_quarantined(port->decision->status);
		isolated += port->decision->status == PORT_ISOLATED;
	}
	return json_pack("{sI sI sI sI sI sI sI sI sI sI}", "total", total, "assigned", assigned,
			 "unassigned", total - assigned - quarantined, "quarantined", quarantined,
			 "unconfirmed", unconfirmed, "not_enforced", not_enforced, "held", held,
			 "in_doubt", in_doubt, "absent", absent, "isolated", isolated);
}

static json_t *list_isolated(const struct policy *policy)
{
	json_t *list = json_array();

	for (size_t i = 0; i < policy->isolated_count; i++)
		list = json_append(list, isolated_to_json(&policy->isolated[i]));
	return list;
}

static json_t *statistics_to_json(const struct statistics *counted)
{
	return json_pack(
		"{sI sI sI sI sI sI sI sI sI sI so}", "applies", (json_int_t)counted->applies,
		"applies_failed", (json_int_t)counted->applies_failed, "apply_us",
		(json_int_t)counted->apply_time, "last_apply_us",
		(json_int_t)counted->last_apply_time, "drifts", (json_int_t)counted->drifts,
		"sweeps", (json_int_t)counted->sweeps, "last_sweep_us",
		(json_int_t)counted->last_sweep_time, "last_sweep_own_us",
		(json_int_t)counted->last_sweep_own_time, "last_readback_us",
		(json_int_t)counted->last_readback_time, "readbacks",
		(json_int_t)counted->readbacks, "last_verified", json_time(counted->last_verified));
}

/* Every start passes through this state, so it is shown and not recorded. */
static void add_if_not_watching(const struct engine *engine, struct alarm_list *alarms)
{
	struct alarm alarm = {
		.kind = alarm_kind_name(ALARM_NOT_WATCHING),
		.subject = "",
		.message =
			"OpenSM is still finding out whether it is master, so nothing is known of "
			"the ports",
		.fix = "wait for its sweep; if this lasts, check this host's link to the fabric",
		.since = engine->phase_since ? engine_wall_time(engine) -
						       (engine_now(engine) - engine->phase_since) :
					       engine_wall_time(engine),
	};

	if (engine_is_discovering(engine) || (engine_is_master(engine) && engine->state.lapse))
		array_add(alarms, alarm);
}

static json_t *alarms_to_json(const struct engine *engine, bool *healthy)
{
	struct alarm_list alarms = { 0 };
	json_t *list;

	alarms_list(engine, &alarms);
	add_if_not_watching(engine, &alarms);
	list = alarms.failed ? NULL : json_array();
	*healthy = true;
	array_for_each(alarm, &alarms) {
		*healthy &= alarm->warning;
		list = json_append(list, alarm_to_json(alarm));
	}
	array_free(&alarms);
	return list;
}

static json_t *digest_in_force(const struct engine *engine)
{
	return json_text(engine->state.in_force ? engine->state.in_force->digest : NULL);
}

json_t *engine_status(struct engine *engine)
{
	static const char *const phases[] = { "idle", "discovering", "configuring" };
	const struct stored_state *state = &engine->state;
	json_int_t tenants = 0, leases = 0;
	bool healthy;
	json_t *alarms = alarms_to_json(engine, &healthy), *status;

	for (size_t i = 0; i < engine->policy->partition_count; i++) {
		const struct partition *partition = &engine->policy->partitions[i];

		leases += partition->lease != NULL;
		tenants += partition->kind == PARTITION_TENANT && !partition->lease;
	}
	status = json_pack("{sI so so ss ss sI sb sb sb so sI sI so so so}", "generation",
			   (json_int_t)(state->in_force ? state->generation : 0), "digest",
			   digest_in_force(engine), "policy_dir",
			   json_text(engine->options.policy_dir), "role", engine_role_name(engine),
			   "phase", phases[engine->phase], "waiting",
			   (json_int_t)(engine->changes_queued - engine->changes_dequeued),
			   "frozen", engine_is_master(engine) && holds_any(engine), "unapplied",
			   files_are_unapplied(engine), "healthy", healthy, "confirm_by",
			   json_time(state->confirm_by), "tenants", tenants, "leases", leases,
			   "ports", ports_summary(engine), "alarms", alarms, "statistics",
			   statistics_to_json(&engine->statistics));
	status = json_with(status, "isolated", list_isolated(engine->policy));
	status = json_with(status, "files_digest",
			   json_text(state->in_force ? state->in_force->files_digest : NULL));
	status = json_with(status, "stale_folder", json_boolean(files_are_stale(engine)));
	status = json_with(status, "store", roster_store_to_json(engine));
	status = json_with(status, "managers", roster_to_json(engine));
	if (status)
		features_status(engine, status);
	return status;
}

enum request_error handle_status(struct engine *engine, struct request *request)
{
	bool strict = json_member_true(request->body, "strict");

	files_look(engine);
	if (engine_may_write(engine))
		mastership_prove(engine);
	/* A standby takes its first policy, and compares each with the fabric, only in a tick. */
	if (engine->state.standby) {
		files_tick(engine, engine_now(engine));
		features_tick(engine, engine_now(engine));
	}
	shared_tick(engine);
	if (request_answer(request, engine_status(engine)))
		return ERROR_NO_MEMORY;
	if (!json_member_true(request->result, "healthy") ||
	    (strict &&
	     json_member_integer(json_object_get(request->result, "ports"), "not_enforced", 0)))
		return ERROR_UNHEALTHY;
	return REQUEST_OK;
}

/* A sweep gives out LIDs after we have taken its fabric, so they are asked for again. */
static struct view *view_with_lids(struct engine *engine)
{
	struct view *view = ports_view(engine);
	size_t unknown = 0;

	if (!view || !engine_is_master(engine) || engine->phase != PHASE_IDLE)
		return view;
	for (size_t i = 0; i < view->port_count; i++) {
		view->ports[i].lid = view->ports[i].lid_count = 0;
		unknown += view->ports[i].present;
	}
	for (uint16_t lid = 1; lid <= MAX_UNICAST_LID; lid++) {
		uint64_t guid = engine->backend->port_with_lid(engine, lid);
		struct view_port *port = guid ? (struct view_port *)view_find(view, guid) : NULL;

		if (!port && !unknown)
			break;
		if (port && port->present && !port->lid_count++) {
			port->lid = lid;
			unknown--;
		}
	}
	return view;
}

enum request_error handle_switches(struct engine *engine, struct request *request)
{
	struct decisions *decisions = engine_decisions(engine);
	struct view *view = view_with_lids(engine);
	json_t *switches = decisions && view ? explain_switches(decisions, view) : NULL;

	view_free(view);
	decisions_unref(decisions);
	return request_answer(request, json_pack("{so}", "switches", switches));
}

enum request_error handle_ports(struct engine *engine, struct request *request)
{
	struct view *view = view_with_lids(engine);
	json_t *ports = view ? json_array() : NULL;

	for (size_t i = 0; ports && i < view->port_count; i++) {
		struct view_port *port = &view->ports[i];
		const struct hold *hold = port_notes_hold(&engine->state.notes, port->guid);

		port->hold = hold ? hold->kind : HOLD_NONE;
		ports = json_append(ports, view_port_to_live_json(view, port));
	}
	view_free(view);
	return request_answer(
		request,
		json_pack("{sI so ss so so}", "generation", (json_int_t)engine->state.generation,
			  "digest", digest_in_force(engine), "role", engine_role_name(engine),
			  "sm_guid", json_guid(engine_settings(engine).sm_guid), "ports", ports));
}

/* For those who cannot open the state folder, or who have a standby's. */
enum request_error handle_policy(struct engine *engine, struct request *request)
{
	const struct stored_state *state = &engine->state;
	bool send =
		state->in_force && !json_member_is(request->body, "have", state->in_force->digest);

	return request_answer(
		request, json_pack("{sI so}", "generation",
				   (json_int_t)(state->in_force ? state->generation : 0), "policy",
				   send ? files_to_json(state->in_force, NULL) : json_null()));
}
