/* SPDX-License-Identifier: BSD-2-Clause */
/* Returns to the files before the last change, or to those of any generation on record. */
#include "engine/request/rollback.h"

#include <inttypes.h>

#include "audit/files.h"
#include "engine/core/alarm.h"
#include "engine/generation/generation.h"
#include "engine/ports/holds.h"
#include "engine/request/review.h"
#include "engine/store/store.h"

/* Where a rollback leads. */
struct way_back {
	struct candidate candidate;
	json_t *restored; /* the origin of the generation that was named, or NULL */
};

static void way_back_release(struct way_back *way)
{
	candidate_release(&way->candidate);
	json_decref(way->restored);
}

static bool timer_holds_ports(const struct engine *engine)
{
	return port_notes_count(&engine->state.notes, HOLD_ROLLED_BACK);
}

static uint64_t latest_generation(const struct engine *engine)
{
	return engine->state.in_force ? engine->state.generation : 0;
}

static enum request_error look_back(struct engine *engine, struct request *request,
				    enum look_back what, uint64_t number, json_t **answer)
{
	const struct store_class *class = engine->store->class;
	int error =
		class->look_back ? class->look_back(engine->store, what, number, answer) : -ENOTSUP;

	if (!error)
		return REQUEST_OK;
	*answer = NULL;
	return request_fail(request, error == -ENOMEM ? ERROR_NO_MEMORY : ERROR_STORE_FAILED,
			    "cannot read the audit log in %s: %s", engine->options.state_dir,
			    store_strerror(error));
}

/* `wanted` is 0 if the text is no generation's number. */
static enum request_error refuse_generation(const struct engine *engine, struct request *request,
					    uint64_t wanted, const json_t *answer, bool damaged)
{
	uint64_t oldest = (uint64_t)json_member_integer(answer, "oldest", 0);
	uint64_t latest = latest_generation(engine);
	const char *cause = "its records were lost, or never written";
	struct buf range = { 0 };

	if (!wanted)
		cause = "a generation is a whole number from 1 on";
	else if (wanted > latest)
		cause = "this subnet manager has had no such generation";
	else if (wanted < oldest)
		cause = "the audit log no longer has it, as after retention";
	else if (damaged)
		cause = "its records are damaged or signed by another key, so run `ibtenant audit "
			"verify`";
	if (oldest && oldest <= latest)
		buf_printf(&range, "generations %" PRIu64 " to %" PRIu64, oldest, latest);
	request_fail(
		request, ERROR_NOT_FOUND,
		"cannot roll back to '%s': %s; the log has %s (see `ibtenant rollback --list`)",
		json_member_text(request->body, "to", ""), cause,
		range.length ? range.data : "no generation");
	buf_free(&range);
	return wanted ? ERROR_NOT_FOUND : ERROR_BAD_REQUEST;
}

/* Gives that generation's bundle, generated sources and all. `*bundle` starts as NULL. */
static enum request_error recall(struct engine *engine, struct request *request,
				 struct way_back *way, struct bundle **bundle)
{
	enum request_error error;
	json_t *answer, *policy;
	uint64_t wanted;
	bool possible;

	if (!parse_u64(json_member_text(request->body, "to", ""), &wanted))
		wanted = 0;
	/* The log is asked even if not, as the refusal says which generations it has. */
	possible = wanted <= latest_generation(engine);
	error = look_back(engine, request, LOOK_FOR_POLICY, possible ? wanted : 0, &answer);
	if (error)
		return error;
	policy = json_object_get(answer, "policy");
	if (policy && files_from_json(policy, NULL, bundle) == -ENOMEM)
		error = request_fail(request, ERROR_NO_MEMORY, "out of memory");
	else if (!*bundle)
		error = refuse_generation(engine, request, wanted, answer,
					  policy || json_member_true(answer, "damaged"));
	way->restored = json_incref(json_object_get(answer, "origin"));
	json_decref(answer);
	return error;
}

static enum request_error prepare_named(struct engine *engine, struct request *request,
					struct way_back *way)
{
	struct bundle *old = NULL, *bundle;
	enum request_error error = recall(engine, request, way, &old);

	if (error)
		return error;
	bundle = bundle_combine(old, engine->state.in_force);
	bundle_unref(old);
	/* If this manager may have missed changes, its log has missed them too. */
	if (port_notes_count(&engine->state.notes, HOLD_HELD))
		error = request_fail(
			request, ERROR_PORT_HELD,
			"nothing was rolled back, as ports are held because this host's "
			"policy may be stale: run `ibtenant plan` and `ibtenant apply` "
			"first");
	else if (!bundle)
		error = request_fail(request, ERROR_NO_MEMORY, "out of memory");
	else if (!candidate_prepare(engine, bundle, engine->decisions->fabric, &way->candidate,
				    &request->diags))
		error = request_fail(
			request, ERROR_INVALID_POLICY,
			"those files do not hold with today's fabric and leases, so "
			"nothing was rolled back: end the lease, if one is named, or write "
			"the files out to mend them, "
			"with `ibtenant audit policy --generation %s --out DIR`",
			json_member_text(request->body, "to", ""));
	bundle_unref(bundle);
	return error;
}

static enum request_error prepare_previous(struct engine *engine, struct request *request,
					   struct way_back *way)
{
	/* The timer has restored the files, and only its holds are left to undo. */
	if (request->principal && timer_holds_ports(engine)) {
		way->candidate = (struct candidate){ policy_ref(engine->policy),
						     decisions_ref(engine->decisions) };
		return REQUEST_OK;
	}
	if (!engine->state.previous) {
		request_fail(request, ERROR_NOT_FOUND,
			     "there is no earlier policy to roll back to; for the "
			     "generations that --to takes, see `ibtenant rollback --list`");
		return ERROR_NOT_FOUND;
	}
	if (!generation_prepare_rollback(engine, &way->candidate, &request->diags))
		return request_fail(
			request, ERROR_INVALID_POLICY,
			"the earlier policy no longer holds, so nothing was rolled back");
	return REQUEST_OK;
}

static struct review review_of(const struct way_back *way)
{
	return (struct review){ .after = way->candidate.decisions,
				.preview = "this command with --dry-run" };
}

static bool changes_files(const struct engine *engine, const struct way_back *way)
{
	return strcmp(way->candidate.policy->bundle->files_digest,
		      engine->policy->bundle->files_digest) != 0;
}

/* `apply` is refused during a trial, but a rollback is one of the two ways out of it. */
static void warn_of_trial(const struct engine *engine, struct request *request,
			  const struct way_back *way)
{
	if (!engine->state.confirm_by || !way->restored)
		return;
	diag_warning(&request->diags, NOWHERE, "%s",
		     changes_files(engine, way) ?
			     "a change is on trial, and this rollback stops its timer" :
			     "those files are in force and on trial, and the timer runs on");
}

/* For a person's rollback. Takes `plan`, which may be NULL. */
static enum request_error go_back(struct engine *engine, struct request *request,
				  const struct way_back *way, json_t *plan)
{
	struct origin origin = request_origin(request, CAUSE_ROLLBACK);
	bool new_files = changes_files(engine, way);

	warn_of_trial(engine, request, way);
	if (new_files) {
		generation_roll_back(engine, &way->candidate, &origin);
		engine->state.timer_dropped = false;
	}
	if (new_files && way->restored)
		record_event(engine->log, "rollback",
			     json_pack("{sO ss}", "restored",
				       json_object_get(way->restored, "generation"), "files_digest",
				       engine->policy->bundle->files_digest),
			     &origin);
	if (timer_holds_ports(engine)) {
		record_event(engine->log, "unfrozen", json_object(), &origin);
		holds_release(engine, HOLD_ROLLED_BACK);
	}
	return request_round(request, (struct round_wish){ .origin = origin,
							   .whole_fabric = !new_files,
							   .more_result = json_pack(
								   "{so? sO?}", "plan", plan,
								   "restored", way->restored) });
}

enum request_error handle_rollback(struct engine *engine, struct request *request)
{
	struct way_back way = { 0 };
	enum request_error error = require_master(engine, request) ?
					   prepare_previous(engine, request, &way) :
					   ERROR_NOT_MASTER;
	struct review review = review_of(&way);

	if (!error)
		error = go_back(engine, request, &way, review_summary(engine, request, &review));
	way_back_release(&way);
	return error;
}

enum request_error handle_rollback_to(struct engine *engine, struct request *request)
{
	struct way_back way = { 0 };
	enum request_error error = require_master(engine, request) ?
					   prepare_named(engine, request, &way) :
					   ERROR_NOT_MASTER;
	struct review review = review_of(&way);
	json_t *plan = error ? NULL : review_summary(engine, request, &review);

	/* A slip of one digit can name a generation from before most tenants. */
	if (!error)
		error = review_check(engine, request, &review, plan);
	if (!error)
		error = go_back(engine, request, &way, json_incref(plan));
	json_decref(plan);
	way_back_release(&way);
	return error;
}

enum request_error handle_rollback_plan(struct engine *engine, struct request *request)
{
	struct way_back way = { 0 };
	enum request_error error;
	struct review review;

	/* A master need not prove itself to answer a question. */
	if (!engine_is_master(engine) && !require_master(engine, request))
		return ERROR_NOT_MASTER;
	error = json_object_get(request->body, "to") ? prepare_named(engine, request, &way) :
						       prepare_previous(engine, request, &way);
	review = review_of(&way);
	if (!error) {
		warn_of_trial(engine, request, &way);
		error = request_answer(
			request, json_with(review_plan(engine, &review), "restored",
					   way.restored ? json_incref(way.restored) : json_null()));
	}
	way_back_release(&way);
	return error;
}

enum request_error handle_generations(struct engine *engine, struct request *request)
{
	uint64_t page = (uint64_t)json_member_integer(request->body, "page", 0);
	json_t *answer;
	enum request_error error = look_back(engine, request, LOOK_FOR_CHANGES, page, &answer);

	if (error)
		return error;
	return request_answer(request,
			      json_with(answer, "generation",
					json_integer((json_int_t)latest_generation(engine))));
}

static enum request_error end_trial(struct engine *engine, struct request *request)
{
	struct origin origin = { .cause = CAUSE_ROLLBACK, .reason = "not confirmed in time" };
	struct way_back way = { 0 };
	enum request_error error = require_master(engine, request) ?
					   prepare_previous(engine, request, &way) :
					   ERROR_NOT_MASTER;

	/* A host may have had its new owner's data since, so only a person may give it back. */
	if (!error && !holds_add_for_rollback(engine, way.candidate.decisions))
		error = request_fail(request, ERROR_NO_MEMORY, "out of memory");
	if (!error)
		generation_roll_back(engine, &way.candidate, &origin);
	way_back_release(&way);
	return error ? error : request_round(request, (struct round_wish){ .origin = origin });
}

enum request_error handle_overdue_trial(struct engine *engine, struct request *request)
{
	enum request_error error = end_trial(engine, request);

	if (engine->state.confirm_by && !engine->state.lapse) {
		generation_postpone_rollback(engine);
		alarm_raise(engine, ALARM_ROLLBACK_FAILED, "",
			    "run `ibtenant rollback` for the reason, or `ibtenant confirm`",
			    "a change was not confirmed in time, but the earlier policy no longer "
			    "holds");
	}
	return error;
}
