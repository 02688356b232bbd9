/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `plan`, `apply`, `confirm` and `rollback`. */
#include <stdlib.h>
#include <string.h>

#include "lib/clock.h"
#include "lib/text.h"
#include "plugin/disk.h"
#include "plugin/freeze.h"
#include "plugin/generation.h"
#include "plugin/inbox.h"
#include "plugin/persist.h"
#include "plugin/reconcile.h"
#include "plugin/request.h"
#include "policy/plan.h"

bool require_master(struct plugin *plugin, struct request *request)
{
	if (!plugin->master)
		request_fail(request, VERDICT_TROUBLE,
			     "this subnet manager is %s, not master: run this on the master's host",
			     plugin_role(plugin));
	return plugin->master;
}

bool require_running_master(struct plugin *plugin, struct request *request)
{
	if (!require_master(plugin, request))
		return false;
	if (plugin->state.frozen)
		request_fail(request, VERDICT_FINDING,
			     "the fabric is frozen after a takeover: run `ibtenant plan`, then "
			     "`ibtenant apply`");
	return !plugin->state.frozen;
}

/* Without this, an operator could check one folder and apply another. */
static bool require_our_folder(struct plugin *plugin, struct request *request)
{
	const char *given = json_member_text(request->body, "policy_dir", NULL);
	const char *ours = plugin->options.policy_dir;
	int same = given ? disk_same_file(plugin, given, ours) : 1;

	if (same < 0)
		request_fail(request, VERDICT_TROUBLE,
			     "cannot tell whether %s is the plugin's policy folder, %s: %s", given,
			     ours, disk_strerror(same));
	else if (!same)
		request_fail(
			request, VERDICT_TROUBLE,
			"the plugin reads its policy from %s, not from %s: put the files there",
			ours, given);
	return same > 0;
}

static json_t *unconfirmed_to_json(const struct plugin *plugin, const struct tracked_port *port)
{
	const struct fabric_port *edge = fabric_edge_port(port->decision->seen);
	struct buf name = { 0 }, at = { 0 };
	json_t *object;

	policy_port_name(plugin->policy, port->guid, &name);
	if (edge)
		cabling_name(plugin->policy, edge, &at);
	object = json_pack("{so so so so}", "guid", json_guid(port->guid), "name",
			   json_text(buf_text(&name)), "at", json_text(at.data), "problem",
			   json_text(port->problem));
	buf_free(&name);
	buf_free(&at);
	return object;
}

enum verdict carry_out(struct plugin *plugin, struct request *request, const struct origin *origin,
		       bool whole_fabric)
{
	struct statistics *statistics = &plugin->statistics;
	uint64_t packets = smp_packets_sent(plugin->smp);
	json_t *unconfirmed = json_array();
	json_int_t changed = 0;
	bool failed;

	reconcile(plugin, origin, &request->diags);
	failed = request->diags.errors;
	for (size_t i = 0; i < plugin->ports.touched_count; i++) {
		const struct tracked_port *port = plugin->ports.touched[i];

		changed += port->changed;
		if (port->confirmed || !(whole_fabric || port->changed))
			continue;
		failed = true;
		json_array_append_new(unconfirmed, unconfirmed_to_json(plugin, port));
	}

	statistics->applies++;
	statistics->applies_failed += failed;
	statistics->last_apply_time = clock_monotonic() - request->began;
	statistics->apply_time += statistics->last_apply_time;
	request->result = json_pack(
		"{sI sb sI sI sI so so}", "generation", (json_int_t)plugin->state.generation,
		"changed", changed || request->generation != plugin->state.generation,
		"ports_changed", changed, "packets",
		(json_int_t)(smp_packets_sent(plugin->smp) - packets), "elapsed_us",
		(json_int_t)statistics->last_apply_time, "confirm_by",
		json_time(plugin->state.confirm_by), "unconfirmed", unconfirmed);
	return failed ? VERDICT_FINDING : VERDICT_FINE;
}

/* Returns false after an error. With an `origin`, that is on record as a rejection. */
static bool prepare_files(struct plugin *plugin, struct request *request,
			  const struct origin *origin, struct candidate *candidate)
{
	struct fabric *fabric = plugin->master ? plugin->decisions->fabric : NULL;
	struct bundle *bundle = generation_read_files(plugin, &request->diags);
	bool good = bundle && candidate_prepare(plugin, bundle, fabric, candidate, &request->diags);

	if (!good && origin) {
		plugin->statistics.applies_failed++;
		generation_reject(plugin, bundle, &request->diags, origin);
		persist(plugin, NULL);
	}
	bundle_unref(bundle);
	return good;
}

static json_t *build_plan(struct plugin *plugin, const struct candidate *candidate)
{
	struct holding *held = plugin->state.frozen ? ports_holdings(&plugin->ports) : NULL;
	json_t *plan = NULL;

	if (held || !plugin->state.frozen)
		plan = plan_build(plugin->decisions, held, held ? plugin->ports.count : 0,
				  candidate->decisions);
	free(held);
	return plan;
}

enum verdict handle_plan(struct plugin *plugin, struct request *request)
{
	struct candidate candidate;

	if (!require_our_folder(plugin, request) || !require_master(plugin, request))
		return VERDICT_TROUBLE;
	if (!prepare_files(plugin, request, NULL, &candidate))
		return VERDICT_FINDING;
	request->result = build_plan(plugin, &candidate);
	candidate_release(&candidate);
	return request->result ? VERDICT_FINE :
				 request_fail(request, VERDICT_TROUBLE, "out of memory");
}

static bool matches_reviewed_plan(struct plugin *plugin, struct request *request,
				  const struct candidate *candidate)
{
	const char *reviewed = json_member_text(request->body, "plan", NULL);
	json_t *plan = reviewed && plugin->master ? build_plan(plugin, candidate) : NULL;
	bool same = !reviewed || (plan && !strcmp(reviewed, json_member_text(plan, "id", "")));

	if (!same)
		request_fail(request, VERDICT_FINDING,
			     "plan %s is stale: the files, the policy in force or the fabric have "
			     "changed since; nothing was applied, so run `ibtenant plan` again",
			     reviewed);
	json_decref(plan);
	return same;
}

static bool may_start(struct plugin *plugin, struct request *request,
		      const struct candidate *candidate, int64_t confirm)
{
	const struct stored_state *state = &plugin->state;
	bool new_files = !state->in_force || strcmp(state->in_force->files_digest,
						    candidate->policy->bundle->files_digest) != 0;
	const char *obstacle = NULL;

	if (state->confirm_by && new_files)
		obstacle = "the last change still awaits confirmation: run `ibtenant confirm` or "
			   "`ibtenant rollback` first";
	else if (confirm && (!state->in_force || state->frozen || !plugin->master))
		obstacle = "--confirm needs a running policy to return to: apply without it";
	else if (confirm && !new_files && !state->confirm_by)
		diag_warning(&request->diags, NOWHERE,
			     "these files are in force already, so no timer was started");
	if (obstacle)
		request_fail(request, VERDICT_FINDING, "%s", obstacle);
	return !obstacle && matches_reviewed_plan(plugin, request, candidate);
}

enum verdict handle_apply(struct plugin *plugin, struct request *request)
{
	int64_t confirm = request_duration(request->body, "confirm", 0);
	struct origin origin = request_origin(request, "apply");
	struct candidate candidate;
	bool started, adopted = false;

	if (confirm < 0)
		return request_fail(request, VERDICT_TROUBLE,
				    "the time to confirm is out of range");
	if (!require_our_folder(plugin, request))
		return VERDICT_TROUBLE;
	if (!prepare_files(plugin, request, &origin, &candidate))
		return VERDICT_FINDING;
	started = may_start(plugin, request, &candidate, confirm);
	if (started)
		adopted = generation_adopt(plugin, &candidate, &origin);
	candidate_release(&candidate);
	if (!started)
		return VERDICT_FINDING;

	generation_files_are_good(plugin);
	if (!plugin->master) {
		persist(plugin, &request->diags);
		return request_fail(
			request, VERDICT_FINDING,
			"this subnet manager is %s, so no device was written: it keeps the "
			"policy for when it is master; apply on the master's host too",
			plugin_role(plugin));
	}
	request->trial = adopted ? confirm : 0;
	if (request->trial)
		generation_await_confirmation(plugin, confirm);
	if (plugin->state.frozen)
		record_event(plugin->log, "unfrozen", json_object(), &origin);
	freeze_end(plugin);
	return carry_out(plugin, request, &origin, true);
}

void conclude_late(struct plugin *plugin, struct request *request, const char *files_digest)
{
	if (!strcmp(plugin->state.rolled_back, files_digest))
		request_fail(request, VERDICT_FINDING, "the change has been rolled back meanwhile");
	if (!request->trial)
		return;
	/* The caller could not have confirmed it yet, so its time starts now. */
	if (plugin->state.confirm_by &&
	    !strcmp(plugin->policy->bundle->files_digest, files_digest)) {
		generation_await_confirmation(plugin, request->trial);
		persist(plugin, &request->diags);
	}
	json_object_set_new(request->result, "confirm_by", json_time(plugin->state.confirm_by));
}

enum verdict handle_confirm(struct plugin *plugin, struct request *request)
{
	struct origin origin = request_origin(request, "apply");

	if (!plugin->state.confirm_by)
		return request_fail(
			request, VERDICT_FINDING, "no change awaits confirmation%s",
			plugin->state.rolled_back[0] ? ": the last one was rolled back" : "");
	generation_await_confirmation(plugin, 0);
	record_event(plugin->log, "confirm", json_object(), &origin);
	request->result = json_pack("{sI}", "generation", (json_int_t)plugin->state.generation);
	return persist(plugin, &request->diags) ? VERDICT_FINDING : VERDICT_FINE;
}

static enum verdict roll_back(struct plugin *plugin, struct request *request,
			      const struct origin *origin)
{
	if (!require_running_master(plugin, request))
		return plugin->master ? VERDICT_FINDING : VERDICT_TROUBLE;
	if (!plugin->state.previous)
		return request_fail(request, VERDICT_FINDING,
				    "there is no earlier policy to roll back to");
	if (!generation_roll_back(plugin, origin, &request->diags))
		return request_fail(
			request, VERDICT_FINDING,
			"the earlier policy no longer holds, so nothing was rolled back");
	return carry_out(plugin, request, origin, true);
}

enum verdict handle_rollback(struct plugin *plugin, struct request *request)
{
	struct origin origin = request_origin(request, "rollback");

	return roll_back(plugin, request, &origin);
}

void roll_back_if_overdue(struct plugin *plugin)
{
	struct origin origin = { .cause = "rollback", .reason = "not confirmed in time" };
	struct request request = { .began = clock_monotonic() };

	if (!plugin_may_write(plugin) || plugin->state.frozen ||
	    !generation_confirmation_overdue(plugin) || inbox_holds_trial(plugin))
		return;
	roll_back(plugin, &request, &origin);
	if (plugin->state.confirm_by)
		alarm_raise(plugin, "rollback_failed", "",
			    "run `ibtenant rollback` for the reason, or `ibtenant confirm`",
			    "a change was not confirmed in time, but the earlier policy no longer "
			    "holds");
	json_decref(request.result);
	diags_free(&request.diags);
}
