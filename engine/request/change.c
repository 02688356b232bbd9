/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `plan`, `apply` and `confirm`. */
#include "engine/request/change.h"

#include <string.h>

#include "engine/core/alarm.h"
#include "engine/generation/files.h"
#include "engine/generation/generation.h"
#include "engine/ports/health.h"
#include "engine/ports/holds.h"
#include "engine/request/folder.h"
#include "engine/request/review.h"
#include "engine/shared/commit.h"
#include "engine/store/persist.h"
#include "engine/trust/doubt.h"
#include "engine/trust/mastership.h"

static enum request_error prepare(struct engine *engine, struct request *request,
				  struct bundle *bundle, struct candidate *candidate)
{
	struct fabric *fabric = engine_is_master(engine) ? engine->decisions->fabric : NULL;

	return candidate_prepare(engine, bundle, fabric, candidate, &request->diags) ?
		       REQUEST_OK :
		       ERROR_INVALID_POLICY;
}

/* The alarm is about our own folder, so another host's files are only recorded. */
static void reject(struct engine *engine, struct request *request, const struct bundle *bundle,
		   const struct origin *origin)
{
	engine->statistics.applies_failed++;
	if (request_was_forwarded(request))
		record_policy_rejected(engine->log, bundle, &request->diags, origin);
	else
		files_reject(engine, bundle, &request->diags, origin);
	request->on_record = true;
	persist(engine, NULL);
}

static enum request_error prepare_apply(struct engine *engine, struct request *request,
					const struct origin *origin, struct candidate *candidate)
{
	struct bundle *bundle;
	enum request_error error = folder_read(engine, request, &bundle);

	/* Whoever gives a plan's ID has seen the whole difference. */
	if (!error && !json_member_text(request->body, "plan", NULL) &&
	    folder_is_stale(engine, request, bundle, SEVERITY_ERROR))
		error = ERROR_STALE_FOLDER;
	if (!error)
		error = prepare(engine, request, bundle, candidate);
	if (error == ERROR_INVALID_POLICY)
		reject(engine, request, bundle, origin);
	bundle_unref(bundle);
	return error;
}

static struct review review_of(const struct candidate *candidate)
{
	return (struct review){ candidate->decisions, .vouches = true,
				.preview = "`ibtenant plan`" };
}

enum request_error handle_plan(struct engine *engine, struct request *request)
{
	struct candidate candidate;
	struct review review;
	struct bundle *bundle;
	enum request_error error = folder_read(engine, request, &bundle);
	bool stale = !error && folder_is_stale(engine, request, bundle, SEVERITY_WARNING);
	json_t *plan;

	if (!error)
		error = prepare(engine, request, bundle, &candidate);
	bundle_unref(bundle);
	if (error)
		return error;
	holds_warn_of_release(engine, &request->diags);
	review = review_of(&candidate);
	plan = review_plan(engine, &review);
	candidate_release(&candidate);
	return request_answer(request, json_with(plan, "stale_folder", json_boolean(stale)));
}

static enum request_error check_apply(struct engine *engine, struct request *request,
				      const struct candidate *candidate, int64_t confirm)
{
	const struct stored_state *state = &engine->state;
	bool new_files = !state->in_force || strcmp(state->in_force->files_digest,
						    candidate->policy->bundle->files_digest) != 0;

	if (state->confirm_by && new_files)
		return request_fail(
			request, ERROR_ON_TRIAL,
			"the last change still awaits confirmation: run `ibtenant confirm` or "
			"`ibtenant rollback` first");
	if (confirm && (!state->in_force || !engine_is_master(engine) || holds_any(engine)))
		return request_fail(
			request, ERROR_NO_POLICY,
			"--confirm needs a running policy to return to: apply without it");
	if (confirm && !new_files && !state->confirm_by)
		diag_warning(&request->diags, NOWHERE,
			     "these files are in force already, so no timer was started");
	return REQUEST_OK;
}

enum request_error handle_apply(struct engine *engine, struct request *request)
{
	int64_t confirm = member_duration(request->body, "confirm", 0);
	struct origin origin = request_origin(request, CAUSE_APPLY);
	struct candidate candidate;
	bool adopted = false, ends_holds = holds_any(engine);
	enum request_error error;
	struct review review;
	json_t *plan;

	if (confirm < 0)
		return request_fail(request, ERROR_BAD_REQUEST,
				    "the time to confirm is out of range");
	if (engine_is_master(engine) && !require_master(engine, request))
		return ERROR_NOT_MASTER;
	error = prepare_apply(engine, request, &origin, &candidate);
	if (error)
		return error;
	review = review_of(&candidate);
	plan = review_summary(engine, request, &review);
	error = check_apply(engine, request, &candidate, confirm);
	if (!error)
		error = review_check(engine, request, &review, plan);
	if (!error)
		adopted = generation_adopt(engine, &candidate, &origin);
	candidate_release(&candidate);
	/* Only then is the plan carried out. */
	if (error || !engine_is_master(engine) || mastership_is_contested(engine)) {
		json_decref(plan);
		plan = NULL;
	}
	if (error)
		return error;

	files_note_applied(engine);
	if (!engine_is_master(engine)) {
		persist(engine, &request->diags);
		return request_fail(
			request, ERROR_ONLY_STORED,
			"this subnet manager is %s, so no device was written: it keeps the "
			"policy for when it is master; apply on the master's host too",
			engine_role_name(engine));
	}
	request->trial = adopted ? confirm : 0;
	if (request->trial)
		generation_await_confirmation(engine, confirm);
	health_forget_drift(engine);
	if (mastership_is_contested(engine)) {
		holds_revoke(engine);
		request_fail(request, ERROR_CONTESTED,
			     "another subnet manager is master too, so keys are only revoked: see "
			     "`ibtenant status`");
	} else {
		holds_warn_of_release(engine, &request->diags);
		doubt_end(engine, &origin);
		mastership_note_applied(engine);
		commit_note_applied(engine);
		alarms_clear(engine, ALARM_CHANGE_DROPPED);
	}
	/* To vouch, or to apply nothing new, is to ask whether all of the policy is in place. */
	return request_round(
		request, (struct round_wish){ .origin = origin,
					      .whole_fabric = !adopted || ends_holds,
					      .more_result = json_pack("{so?}", "plan", plan) });
}

void conclude_late(struct engine *engine, struct request *request, const char *files_digest)
{
	if (!strcmp(engine->state.rolled_back, files_digest))
		request_fail(request, ERROR_UNCONFIRMED,
			     "the change has been rolled back meanwhile");
	if (!request->trial)
		return;
	/* The caller could not have confirmed it yet, so its time starts now. */
	if (engine->state.confirm_by &&
	    !strcmp(engine->policy->bundle->files_digest, files_digest)) {
		generation_await_confirmation(engine, request->trial);
		persist(engine, &request->diags);
	}
	request->result =
		json_with(request->result, "confirm_by", json_time(engine->state.confirm_by));
}

enum request_error handle_confirm(struct engine *engine, struct request *request)
{
	struct origin origin = request_origin(request, CAUSE_APPLY);

	if (!engine->state.confirm_by && !engine->state.timer_dropped)
		return request_fail(
			request, ERROR_NOT_FOUND, "no change awaits confirmation%s",
			engine->state.rolled_back[0] ? ": the last one was rolled back" : "");
	generation_await_confirmation(engine, 0);
	engine->state.timer_dropped = false;
	holds_review_alarms(engine);
	record_event(engine->log, "confirm", json_object(), &origin);
	request->result = json_pack("{sI}", "generation", (json_int_t)engine->state.generation);
	return persist(engine, &request->diags) ? ERROR_NOT_SAVED : REQUEST_OK;
}
