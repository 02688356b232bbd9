/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `plan`, `apply`, `confirm` and `rollback`. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "engine/store/folder_store.h"
#include "engine/trust/doubt.h"
#include "engine/generation/files.h"
#include "engine/generation/generation.h"
#include "engine/ports/health.h"
#include "engine/ports/holds.h"
#include "engine/request/inbox.h"
#include "engine/trust/mastership.h"
#include "engine/store/persist.h"
#include "engine/request/request.h"
#include "policy/plan.h"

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

/* Returns false after an error. With an `origin`, that is on record as a rejection. */
static bool prepare_files(struct plugin *plugin, struct request *request,
			  const struct origin *origin, struct candidate *candidate)
{
	struct fabric *fabric = plugin->master ? plugin->decisions->fabric : NULL;
	struct bundle *bundle = files_read(plugin, &request->diags);
	bool good = bundle && candidate_prepare(plugin, bundle, fabric, candidate, &request->diags);

	if (!good && origin) {
		plugin->statistics.applies_failed++;
		files_reject(plugin, bundle, &request->diags, origin);
		request->on_record = true;
		persist(plugin, NULL);
	}
	bundle_unref(bundle);
	return good;
}

static json_t *build_plan(struct plugin *plugin, const struct candidate *candidate)
{
	bool has_holds = plugin->master && holds_any(plugin);
	struct holding *held = has_holds ? ports_holdings(&plugin->ports) : NULL;
	struct decisions *before = generation_decisions(plugin);
	json_t *plan = NULL;

	if (before && (held || !has_holds))
		plan = plan_build(before, held, held ? plugin->ports.count : 0,
				  candidate->decisions);
	decisions_unref(before);
	free(held);
	return plan;
}

enum verdict handle_plan(struct plugin *plugin, struct request *request)
{
	struct candidate candidate;

	if (!require_our_folder(plugin, request))
		return VERDICT_TROUBLE;
	if (!prepare_files(plugin, request, NULL, &candidate))
		return VERDICT_FINDING;
	holds_warn_of_release(plugin, &request->diags);
	request->result = build_plan(plugin, &candidate);
	candidate_release(&candidate);
	return request->result ? VERDICT_FINE :
				 request_fail(request, VERDICT_TROUBLE, "out of memory");
}

static bool matches_reviewed_plan(struct plugin *plugin, struct request *request,
				  const struct candidate *candidate)
{
	const char *reviewed = json_member_text(request->body, "plan", NULL);
	json_t *plan = reviewed ? build_plan(plugin, candidate) : NULL;
	bool same = !reviewed || (plan && !strcmp(reviewed, json_member_text(plan, "id", "")));

	if (!same)
		request_fail(request, VERDICT_FINDING,
			     "plan %s is stale: the files, the policy in force or the fabric have "
			     "changed since; nothing was applied, so run `ibtenant plan` again",
			     reviewed);
	json_decref(plan);
	return same;
}

/* That is what a folder looks like in the middle of being copied. */
static bool deletes_most_tenants(struct plugin *plugin, const struct policy *next)
{
	size_t tenants = 0, ports = 0, assigned = 0;
	struct decisions *before;

	for (size_t i = 0; i < plugin->policy->partition_count; i++) {
		const struct partition *old = &plugin->policy->partitions[i];

		if (generation_deletes_tenant(old, next)) {
			tenants++;
			ports += old->member_count;
		}
	}
	if (tenants < 2)
		return false;
	before = generation_decisions(plugin);
	for (size_t i = 0; before && i < before->count; i++) {
		const struct partition *tenant = before->ports[i].tenant;

		/* Jobs come and go, and a busy day must not switch this guard off. */
		assigned += before->ports[i].status == PORT_ASSIGNED && !(tenant && tenant->lease);
	}
	decisions_unref(before);
	return 2 * ports > assigned;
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
	else if (!json_member_text(request->body, "plan", NULL) &&
		 deletes_most_tenants(plugin, candidate->policy))
		obstacle =
			"these files delete several tenants and over half of the assigned ports, "
			"so nothing was applied: if that is meant, run `ibtenant plan` and give "
			"its ID to `ibtenant apply --plan`";
	else if (confirm && (!state->in_force || !plugin->master || holds_any(plugin)))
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
	struct origin origin = request_origin(request, CAUSE_APPLY);
	struct candidate candidate;
	bool started, adopted = false, ends_holds = holds_any(plugin);

	if (confirm < 0)
		return request_fail(request, VERDICT_TROUBLE,
				    "the time to confirm is out of range");
	if (!require_our_folder(plugin, request) ||
	    (plugin->master && !require_master(plugin, request)))
		return VERDICT_TROUBLE;
	if (!prepare_files(plugin, request, &origin, &candidate))
		return VERDICT_FINDING;
	started = may_start(plugin, request, &candidate, confirm);
	if (started)
		adopted = generation_adopt(plugin, &candidate, &origin);
	candidate_release(&candidate);
	if (!started)
		return VERDICT_FINDING;

	files_note_applied(plugin);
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
	health_forget_drift(plugin);
	if (mastership_is_contested(plugin)) {
		holds_revoke(plugin);
		request_fail(request, VERDICT_FINDING,
			     "another subnet manager is master too, so keys are only revoked: see "
			     "`ibtenant status`");
	} else {
		holds_warn_of_release(plugin, &request->diags);
		doubt_end(plugin, &origin);
		mastership_note_applied(plugin);
	}
	/* To vouch, or to apply nothing new, is to ask whether all of the policy is in place. */
	return carry_out(plugin, request, &origin, !adopted || ends_holds);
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
	struct origin origin = request_origin(request, CAUSE_APPLY);

	if (!plugin->state.confirm_by && !plugin->state.timer_dropped)
		return request_fail(
			request, VERDICT_FINDING, "no change awaits confirmation%s",
			plugin->state.rolled_back[0] ? ": the last one was rolled back" : "");
	generation_await_confirmation(plugin, 0);
	plugin->state.timer_dropped = false;
	holds_review_alarms(plugin);
	record_event(plugin->log, "confirm", json_object(), &origin);
	request->result = json_pack("{sI}", "generation", (json_int_t)plugin->state.generation);
	return persist(plugin, &request->diags) ? VERDICT_FINDING : VERDICT_FINE;
}

static enum verdict roll_back(struct plugin *plugin, struct request *request,
			      const struct origin *origin)
{
	struct candidate candidate;
	bool good;

	if (!require_master(plugin, request))
		return VERDICT_TROUBLE;
	if (origin->actor && port_notes_count(&plugin->state.notes, HOLD_ROLLED_BACK)) {
		record_event(plugin->log, "unfrozen", json_object(), origin);
		holds_release(plugin, HOLD_ROLLED_BACK);
		return carry_out(plugin, request, origin, false);
	}
	if (!plugin->state.previous)
		return request_fail(request, VERDICT_FINDING,
				    "there is no earlier policy to roll back to");
	if (!generation_prepare_rollback(plugin, &candidate, &request->diags))
		return request_fail(
			request, VERDICT_FINDING,
			"the earlier policy no longer holds, so nothing was rolled back");
	/* A host may have had its new owner's data since, so only a person may give it back. */
	good = origin->actor || holds_add_for_rollback(plugin, candidate.decisions);
	if (good)
		generation_roll_back(plugin, &candidate, origin);
	candidate_release(&candidate);
	return good ? carry_out(plugin, request, origin, false) :
		      request_fail(request, VERDICT_TROUBLE, "out of memory");
}

enum verdict handle_rollback(struct plugin *plugin, struct request *request)
{
	struct origin origin = request_origin(request, CAUSE_ROLLBACK);

	return roll_back(plugin, request, &origin);
}

void roll_back_if_overdue(struct plugin *plugin)
{
	struct origin origin = { .cause = CAUSE_ROLLBACK, .reason = "not confirmed in time" };
	struct request request = { .began = clock_monotonic() };

	if (!plugin_may_write(plugin) || !generation_confirmation_overdue(plugin) ||
	    inbox_holds_trial(plugin))
		return;
	roll_back(plugin, &request, &origin);
	if (plugin->state.confirm_by && !plugin->state.lapse)
		alarm_raise(plugin, "rollback_failed", "",
			    "run `ibtenant rollback` for the reason, or `ibtenant confirm`",
			    "a change was not confirmed in time, but the earlier policy no longer "
			    "holds");
	json_decref(request.result);
	diags_free(&request.diags);
}
