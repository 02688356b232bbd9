/* SPDX-License-Identifier: BSD-2-Clause */
/* The policy in force, and how it is replaced. */
#include "engine/generation/generation.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/alarm.h"
#include "engine/ports/absent.h"
#include "engine/ports/lapse.h"
#include "engine/ports/lingering.h"
#include "engine/store/persist.h"
#include "engine/store/safety_net.h"
#include "engine/store/store.h"
#include "policy/evaluate.h"
#include "policy/head.h"
#include "policy/isolated.h"

struct generation {
	int64_t confirm_deadline; /* monotonic, so that a clock set back cannot stretch it */
	json_t *origin;           /* only with a shared store */
};

static void take_stock(struct engine *engine, const struct found_state *found)
{
	engine->state = found->state;
	engine->baseline = found->state.in_force ? BASELINE_STORED : BASELINE_NONE;
	if (found->blank)
		engine->baseline = BASELINE_UNKNOWN;
	if (found->lost || found->set_aside[0])
		lapse_note(engine, LAPSE_RESTORED);
	/* The last run may have overwritten a partner's traces, and saved nothing of that. */
	if (engine->state.running && engine->state.has_partner)
		lapse_note(engine, LAPSE_OTHER_MASTER);
	if (found->set_aside[0])
		alarm_raise(
			engine, ALARM_STATE_DAMAGED, "",
			"check the policy folder and `ibtenant plan`, then run `ibtenant apply`",
			"the last good policy does not match its digests, and was moved to %s",
			found->set_aside);
}

/* A store that we cannot read may be a good one, so we do not start rather than save over it. */
static int load_stored_policy(struct engine *engine)
{
	struct stored_state *state = &engine->state;
	struct found_state found = { 0 };
	struct diags diags = { 0 };
	struct buf reason = { 0 };
	int error = persist_load(engine, &found, &diags);

	take_stock(engine, &found);
	if (state->in_force)
		engine->policy = policy_compile(state->in_force, &diags);
	if (state->in_force && !engine->policy)
		error = diags.out_of_memory ? -ENOMEM : -ENOTSUP;
	if (error && error != -ETIME)
		engine_log(engine, "the stored policy is left as it is: %s",
			   diags_first_error(&diags, &reason));
	buf_free(&reason);
	diags_free(&diags);
	return error;
}

/* A crash, a full disk or a restore can leave generations in the log that the store lacks. */
static void catch_up_with_log(struct engine *engine)
{
	struct stored_state *state = &engine->state;
	uint64_t logged = log_last_generation(engine->log);

	if (state->in_force && state->generation < logged) {
		lapse_note(engine, LAPSE_BEHIND);
		state->generation = logged + 1;
		/* The shared store may have those generations, so no head is one that we follow. */
		state->followed.run = 0;
	}
	log_set_generation(engine->log, state->in_force ? state->generation : 0);
}

static void resume_timer(struct engine *engine)
{
	if (engine->state.confirm_by)
		engine->generation->confirm_deadline =
			engine_now(engine) + (engine->state.confirm_by - engine_wall_time(engine));
}

int generation_create(struct engine *engine)
{
	int error;

	engine->generation = calloc(1, sizeof(*engine->generation));
	if (!engine->generation)
		return -ENOMEM;
	error = load_stored_policy(engine);
	if (error)
		return error;
	if (!engine->policy)
		engine->policy = policy_closed();
	resume_timer(engine);
	catch_up_with_log(engine);
	return engine->policy ? 0 : -ENOMEM;
}

void generation_destroy(struct engine *engine)
{
	decisions_unref(engine->decisions);
	policy_unref(engine->policy);
	stored_state_clear(&engine->state);
	if (engine->generation)
		json_decref(engine->generation->origin);
	free(engine->generation);
}

bool generation_is_in_force(const struct engine *engine, const struct bundle *bundle)
{
	return engine->state.in_force && !strcmp(bundle->digest, engine->state.in_force->digest);
}

static struct decisions *evaluate_here(struct engine *engine, struct policy *policy,
				       struct fabric *fabric, struct diags *diags)
{
	struct backend_settings settings = engine_settings(engine);
	struct evaluate_options options = {
		.decide = { settings.allow_both_pkeys, engine->decisions },
		.configured_engines = settings.routing_engines,
	};

	return evaluate(policy, fabric, &options, diags);
}

bool candidate_prepare(struct engine *engine, struct bundle *bundle, struct fabric *fabric,
		       struct candidate *candidate, struct diags *diags)
{
	size_t errors = diags->errors;

	*candidate = (struct candidate){ 0 };
	candidate->policy = generation_is_in_force(engine, bundle) ? policy_ref(engine->policy) :
								     policy_compile(bundle, diags);
	if (candidate->policy && candidate->policy->isolated_count)
		candidate->policy = isolated_remember(candidate->policy);
	if (candidate->policy)
		candidate->decisions = evaluate_here(engine, candidate->policy, fabric, diags);
	if (candidate->decisions && diags->errors == errors)
		return true;
	if (diags->errors == errors)
		diag_no_memory(diags);
	candidate_release(candidate);
	return false;
}

void candidate_release(struct candidate *candidate)
{
	decisions_unref(candidate->decisions);
	policy_unref(candidate->policy);
	*candidate = (struct candidate){ 0 };
}

static void set_decisions(struct engine *engine, struct decisions *decisions)
{
	decisions_ref(decisions);
	decisions_unref(engine->decisions);
	engine->decisions = decisions;
}

bool generation_deletes_tenant(const struct partition *old, const struct policy *next)
{
	const struct partition *namesake = policy_find_partition(next, old->name);

	return old->kind == PARTITION_TENANT && !old->lease &&
	       !(namesake && namesake->kind == PARTITION_TENANT);
}

/* Takes `origin`. */
static void set_origin(struct engine *engine, json_t *origin)
{
	json_decref(engine->generation->origin);
	engine->generation->origin = origin;
}

json_t *generation_origin(const struct engine *engine)
{
	return engine->generation->origin;
}

void generation_follow(struct engine *engine, struct stored_state *next, struct policy *policy,
		       json_t *origin)
{
	struct stored_state *state = &engine->state;
	bool new_timer = next->confirm_by != state->confirm_by;

	if (next->generation != state->generation ||
	    !generation_is_in_force(engine, next->in_force)) {
		log_set_generation(engine->log, next->generation);
		record_policy_followed(engine->log, next->in_force, state->in_force, origin);
	}
	shared_members_take(state, next);
	set_origin(engine, json_incref(origin));
	if (new_timer)
		resume_timer(engine);
	policy_ref(policy);
	policy_unref(engine->policy);
	engine->policy = policy;
	safety_net_note(engine, false);
	alarm_clear(engine, ALARM_NO_POLICY, "");
	alarm_clear(engine, ALARM_STATE_DAMAGED, "");
	alarm_clear(engine, ALARM_ROLLBACK_FAILED, "");
}

bool generation_adopt(struct engine *engine, const struct candidate *candidate,
		      const struct origin *origin)
{
	struct stored_state *state = &engine->state;
	struct bundle *bundle = candidate->policy->bundle, *old = state->in_force;
	/* Once we have followed a head, the log's earlier numbers no longer count. */
	uint64_t logged = state->followed.history ? 0 : log_last_generation(engine->log);

	if (generation_is_in_force(engine, bundle))
		return false;

	state->generation = (state->generation > logged ? state->generation : logged) + 1;
	log_set_generation(engine->log, state->generation);
	record_policy_accepted(engine->log, bundle, old, origin);
	engine_log(engine, "policy generation %" PRIu64 " accepted (%s)", state->generation,
		   cause_name(origin->cause));

	state->in_force = bundle_ref(bundle);
	if (engine->shared_store)
		set_origin(engine, record_origin(origin));
	/* A first policy is the base that later edits are told from. */
	if (engine->shared_store && !state->agreed)
		state->agreed = bundle_ref(bundle);
	/* A lease leaves the operator's files, and so the way back, as they were. */
	if (!old || strcmp(old->files_digest, bundle->files_digest) != 0) {
		bundle_unref(state->previous);
		state->previous = bundle_ref(old);
	}
	bundle_unref(old);

	lingering_note_policy(engine, candidate->policy);
	policy_unref(engine->policy);
	engine->policy = policy_ref(candidate->policy);
	if (candidate->decisions->fabric) {
		absent_note_change(engine);
		set_decisions(engine, candidate->decisions);
	} else {
		safety_net_note(engine, false);
	}
	alarm_clear(engine, ALARM_NO_POLICY, "");
	return true;
}

bool generation_adopt_regardless(struct engine *engine, struct bundle *bundle,
				 const struct origin *origin, struct diags *diags)
{
	struct candidate candidate = { bundle ? policy_compile(bundle, diags) : NULL, NULL };
	/* In a sweep, the fabric is known before we count as master. */
	bool has_fabric = engine_is_master(engine) || engine->phase == PHASE_CONFIGURING;
	bool good;

	if (!candidate.policy)
		return false;
	candidate.decisions = engine_decide(engine, candidate.policy,
					    has_fabric ? engine->decisions->fabric : NULL);
	good = candidate.decisions;
	if (good)
		generation_adopt(engine, &candidate, origin);
	else
		diag_no_memory(diags);
	candidate_release(&candidate);
	return good;
}

bool generation_decide(struct engine *engine, struct fabric *fabric)
{
	struct decisions *decisions = engine_decide(engine, engine->policy, fabric);

	if (!decisions)
		return false;
	set_decisions(engine, decisions);
	decisions_unref(decisions);
	return true;
}

bool generation_prepare_rollback(struct engine *engine, struct candidate *candidate,
				 struct diags *diags)
{
	struct bundle *bundle = bundle_combine(engine->state.previous, engine->state.in_force);
	bool good = bundle &&
		    candidate_prepare(engine, bundle, engine->decisions->fabric, candidate, diags);

	if (!bundle)
		diag_no_memory(diags);
	bundle_unref(bundle);
	return good;
}

void generation_roll_back(struct engine *engine, const struct candidate *candidate,
			  const struct origin *origin)
{
	memcpy(engine->state.rolled_back, engine->policy->bundle->files_digest, DIGEST_TEXT_SIZE);
	generation_adopt(engine, candidate, origin);
	/* A second rollback must not bring back what the first one undid. */
	generation_forget_past(engine);
}

void generation_forget_past(struct engine *engine)
{
	bundle_unref(engine->state.previous);
	engine->state.previous = NULL;
	generation_await_confirmation(engine, 0);
}

void generation_await_confirmation(struct engine *engine, int64_t duration)
{
	engine->state.confirm_by = duration ? engine_wall_time(engine) + duration : 0;
	engine->generation->confirm_deadline = engine_now(engine) + duration;
	alarm_clear(engine, ALARM_ROLLBACK_FAILED, "");
}

bool generation_confirmation_overdue(const struct engine *engine)
{
	return engine->state.confirm_by &&
	       engine_now(engine) >= engine->generation->confirm_deadline;
}

int64_t generation_time_left(const struct engine *engine)
{
	int64_t left = engine->generation->confirm_deadline - engine_now(engine);

	return engine->state.confirm_by && left > 0 ? left : 0;
}

void generation_limit_timer(struct engine *engine, int64_t left)
{
	if (generation_time_left(engine) > left)
		engine->generation->confirm_deadline = engine_now(engine) + left;
}

void generation_postpone_rollback(struct engine *engine)
{
	engine->generation->confirm_deadline = engine_now(engine) + SECOND;
}
