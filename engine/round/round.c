/* SPDX-License-Identifier: BSD-2-Clause */
/* The steps of a round, and when the next one is due. */
#include "engine/round/round.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/feature.h"
#include "engine/ports/absent.h"
#include "engine/ports/changing.h"
#include "engine/ports/health.h"
#include "engine/ports/holds.h"
#include "engine/ports/lingering.h"
#include "engine/ports/link.h"
#include "engine/ports/ports.h"
#include "engine/round/gate.h"
#include "engine/round/jobs.h"
#include "engine/shared/commit.h"
#include "engine/shared/listen.h"
#include "engine/store/persist.h"
#include "engine/store/safety_net.h"
#include "engine/trust/managers.h"
#include "engine/trust/mastership.h"
#include "lib/base/backoff.h"

#define FIRST_RETRY (200 * MILLISECOND)
#define LAST_RETRY (5 * SECOND)
#define FIRST_RESWEEP SECOND
#define LAST_RESWEEP (60 * SECOND)
#define COMMIT_SLICE (2 * MILLISECOND)

struct rounds {
	struct round open;      /* while engine->step is not ROUND_DONE */
	struct decisions *done; /* of the last round: the tracked ports point into it */
	struct backoff retry;
	struct backoff resweep; /* withheld links come back only through discovery */
	uint64_t gated_at;      /* commit_latest() at the last gate */
	bool lacked_commit;     /* that gate would have let more through with a later one */
};

int rounds_create(struct engine *engine)
{
	engine->rounds = calloc(1, sizeof(*engine->rounds));
	return engine->rounds ? 0 : -ENOMEM;
}

static void close_round(struct round *round)
{
	arena_free(round->arena);
	diags_free(&round->unread);
	round->engine->step = ROUND_DONE;
}

void rounds_destroy(struct engine *engine)
{
	ports_forget(&engine->ports);
	if (engine_round_is_open(engine))
		close_round(&engine->rounds->open);
	if (engine->rounds)
		decisions_unref(engine->rounds->done);
	free(engine->rounds);
}

void rounds_forget(struct engine *engine)
{
	ports_forget(&engine->ports);
	decisions_unref(engine->rounds->done);
	*engine->rounds = (struct rounds){ 0 };
	absent_forget_all(engine);
	engine->snapshot_due = true;
}

void rounds_save_last(struct engine *engine)
{
	if (!engine->rounds || !engine->rounds->done)
		return;
	changing_drop_confirmed(engine);
	engine->state.running = false;
	persist(engine, NULL);
}

static void take_program_result(struct round *round, enum program_result result)
{
	round->awaits_backend = result == PROGRAM_PENDING;
	for (size_t i = 0; result == PROGRAM_FAILED && i < round->link_count; i++) {
		struct link_tables *link = round->links[i];

		link->own.fresh = link->edge.fresh = false;
		link->own.silent = true;
	}
}

static void program(struct round *round, enum program_step step)
{
	struct engine *engine = round->engine;

	take_program_result(
		round, engine->backend->program(engine, step, round->links, round->link_count));
}

/*
 * A revocation writes back the rest of the last reading. That would be a grant if another master
 * has revoked a key since, or if the port has lost one that is not on record yet.
 */
static void refresh_readings(struct round *round)
{
	struct engine *engine = round->engine;
	bool contested = mastership_is_contested(engine);
	bool unsure = contested || commit_standing(engine) == STANDING_NO_EPOCH;
	size_t count = 0;

	for (size_t i = 0; i < round->count; i++)
		if (contested ||
		    (!round->jobs[i]->arrived && (unsure || !round->jobs[i]->port->recorded)))
			round->links[count++] = &round->jobs[i]->link;
	if (count)
		engine->backend->read_links(engine, round->links, count);
	for (size_t i = 0; unsure && i < count; i++) {
		round->links[i]->own.left_alone = !round->links[i]->own.fresh;
		round->links[i]->edge.left_alone = !round->links[i]->edge.fresh;
	}
}

static void decide_jobs(struct round *round)
{
	struct engine *engine = round->engine;

	features_prepare(engine, &round->change);
	holds_follow_change(engine);
	absent_record_changes(engine, &round->origin);
	jobs_collect(round);
	if (!round->change.in_sweep)
		engine->backend->check_routes(engine, round->links, round->count);
	refresh_readings(round);
	jobs_take_decisions(round);
}

static bool loses_a_partition(const struct table *table)
{
	for (size_t i = 0; i < table->size; i++)
		if (pkey_base(table->actual[i]) != pkey_base(table->wanted[i]))
			return true;
	return false;
}

static void revoke_keys(struct round *round)
{
	round->link_count = 0;
	for (size_t i = 0; i < round->count; i++) {
		struct job *job = round->jobs[i];
		struct link_tables *link = &job->link;

		gate_note_exposure(job);
		/* A stuck port's tables may predate our last write, which must not be undone. */
		link_want_at_most(link, job->port->stuck ? keyset_pkeys(&job->port->authorised) :
							   job->target);
		/* Before a link is Active, a new port's 0xffff can go in the same write as its
		 * grant. */
		if (link->active || loses_a_partition(&link->own) || loses_a_partition(&link->edge))
			round->links[round->link_count++] = link;
	}
	/* A master that takes over from here on knows why these ports differ. */
	commit_offer(round->engine);
	program(round, PROGRAM_REVOKE);
	/* A timer may save the new policy while the back end is at work. */
	if (round->awaits_backend)
		changing_note(round->engine, round->jobs, round->count);
}

/* Only its switch stops a stuck port, and the search for drift skips the ports being retried. */
static void enforce_unconfirmed(struct round *round)
{
	struct engine *engine = round->engine;
	size_t count = 0;

	for (size_t i = 0; i < round->count; i++)
		if (round->jobs[i]->stuck || !round->jobs[i]->port->changed)
			round->links[count++] = &round->jobs[i]->link;
	engine->backend->read_enforcement(engine, round->links, count);
	engine->backend->enforce(engine, round->links, count);
}

static void finish_revoking(struct round *round)
{
	struct engine *engine = round->engine;

	for (size_t i = 0; i < round->count; i++)
		gate_note_revocation(round->jobs[i], round->change.before);
	enforce_unconfirmed(round);
	round->features_done =
		features_tighten(engine, &round->change) && !commit_cannot_claim(engine);
	lingering_review(engine, round->change.before);
	changing_note(engine, round->jobs, round->count);
}

static bool is_sole_master(struct engine *engine)
{
	return mastership_prove(engine) && !mastership_is_contested(engine) &&
	       engine->backend->sm_state(engine) != SM_STANDBY;
}

static bool needs_commit(const struct round *round)
{
	if (round->origin.actor && !round->change.in_sweep)
		return true;
	/* Only the sweep that makes us master waits, lest its new links come up with no key. */
	for (size_t i = 0; round->change.in_sweep && i < round->count; i++)
		if (!round->jobs[i]->link.active &&
		    commit_standing(round->engine) == STANDING_NO_EPOCH)
			return true;
	return false;
}

/* Returns false if the round has to stay open. A late commit is followed by a round of its own. */
static bool await_commit(struct round *round)
{
	struct engine *engine = round->engine;

	if (!engine->shared)
		return true;
	if (!round->commit_deadline)
		round->commit_deadline = engine_now(engine) + COMMIT_WAIT;
	listen_to_store(engine, 0);
	while (commit_is_near(engine) && !commit_is_slow(engine) && needs_commit(round) &&
	       !engine->sweeps_waiting && engine_now(engine) < round->commit_deadline) {
		if (!engine->backend->synchronous)
			return false;
		listen_to_store(engine, COMMIT_SLICE);
	}
	return true;
}

/* Saving may have taken long enough for another manager to take over. */
static void set_gate(struct round *round, bool on_record)
{
	struct engine *engine = round->engine;
	enum standing standing = commit_standing(engine);

	for (size_t i = 0; i < round->count; i++)
		round->jobs[i]->port->recorded |= on_record;
	if (!on_record)
		round->gate = GATE_NOT_ON_RECORD;
	if (standing == STANDING_UNCOMMITTED && round->gate == GATE_OPEN)
		round->gate = GATE_NOT_COMMITTED;
	if (standing == STANDING_NO_EPOCH)
		round->gate = round->gate == GATE_OPEN ? GATE_NO_EPOCH : GATE_NOT_SOLE_MASTER;
	if (!is_sole_master(engine))
		round->gate = GATE_NOT_SOLE_MASTER;
	engine->rounds->gated_at = commit_latest(engine);
	engine->rounds->lacked_commit = standing != STANDING_COMMITTED;
	for (size_t i = 0; engine->state.lapse && i < round->count; i++)
		round->jobs[i]->link.cut_off = true;
}

static void grant_keys(struct round *round)
{
	struct engine *engine = round->engine;

	gate_authorise(engine, round->jobs, round->count, round->gate);
	if (engine->backend->authorised)
		engine->backend->authorised(engine, round->jobs, round->count);
	round->link_count = 0;
	for (size_t i = 0; i < round->count; i++) {
		struct job *job = round->jobs[i];

		link_want_exactly(&job->link, keyset_pkeys(&job->port->authorised));
		if (!job->stuck)
			round->links[round->link_count++] = &job->link;
	}
	program(round, PROGRAM_GRANT);
}

/* Features go by the operator's files, so an uncommitted lease or isolation does not stop them. */
static bool may_loosen(const struct round *round)
{
	const struct stored_state *state = &round->engine->state;

	return round->gate == GATE_OPEN ||
	       (round->gate == GATE_NOT_COMMITTED &&
		!strcmp(state->in_force->files_digest, state->agreed->files_digest));
}

static void finish_granting(struct round *round)
{
	struct engine *engine = round->engine;
	const struct decisions *before = round->change.before;

	/* A first round has nothing to open, and the SA must answer as under the last master. */
	if (round->gate == GATE_NO_EPOCH && !before)
		features_loosen(engine, &round->change);
	round->features_done &= may_loosen(round) && features_loosen(engine, &round->change);
	jobs_report_outcomes(round);
	/* A change may make a stranger a partner, or the reverse. */
	if (!round->change.in_sweep && before &&
	    !policy_trusts_alike(before->policy, engine->policy))
		managers_review(engine, engine->decisions->fabric);
	round->change.before = NULL;
	decisions_unref(engine->rounds->done);
	engine->rounds->done = decisions_ref(engine->decisions);
	health_review_ports(engine, round->quarantine_changed || round->change.in_sweep);
	safety_net_note(engine, round->count > 0);
}

static void plan_retries(const struct round *round)
{
	struct engine *engine = round->engine;
	struct rounds *rounds = engine->rounds;
	bool unconfirmed = false, withheld = false;

	for (size_t i = 0; i < engine->ports.touched_count; i++) {
		const struct tracked_port *port = engine->ports.touched[i];

		withheld |= port->withheld;
		unconfirmed |= !port->confirmed && !port->withheld;
	}
	if (unconfirmed || !round->features_done)
		backoff_fail(&rounds->retry, engine_now(engine), FIRST_RETRY, LAST_RETRY);
	else
		backoff_reset(&rounds->retry);
	if (!round->change.in_sweep && rounds->resweep.due)
		return;
	if (withheld)
		backoff_fail(&rounds->resweep, engine_now(engine), FIRST_RESWEEP, LAST_RESWEEP);
	else
		backoff_reset(&rounds->resweep);
}

static void enter(struct round *round, enum round_step step)
{
	round->engine->step = step;
	round->save_mark = persist_mark(round->engine);
}

static int await_store(const struct round *round, struct diags *diags)
{
	struct engine *engine = round->engine;

	return persist_until(engine, round->save_mark, engine->backend->synchronous, diags);
}

/* Ends the step at hand and begins the next. Returns false if it has to wait instead. */
static bool advance(struct round *round)
{
	int error;

	switch (round->engine->step) {
	case ROUND_REVOKING:
		finish_revoking(round);
		enter(round, ROUND_SAVING);
		return true;
	case ROUND_SAVING:
		/* If an error lasts, the caller hears of it from the last step. */
		error = await_store(round, NULL);
		if (error == -EINPROGRESS || !await_commit(round))
			return false;
		set_gate(round, !error);
		enter(round, ROUND_GRANTING);
		grant_keys(round);
		return true;
	case ROUND_GRANTING:
		finish_granting(round);
		enter(round, ROUND_RECORDING);
		return true;
	case ROUND_RECORDING:
		if (await_store(round, round->change.diags) == -EINPROGRESS)
			return false;
		plan_retries(round);
		close_round(round);
		return true;
	default:
		return false;
	}
}

void round_resume(struct engine *engine)
{
	struct round *round = &engine->rounds->open;

	while (engine_round_is_open(engine) && !round->awaits_backend)
		if (!advance(round))
			return;
}

void round_programmed(struct engine *engine, enum program_result result)
{
	take_program_result(&engine->rounds->open, result);
	round_resume(engine);
}

void round_start(struct engine *engine, const struct origin *origin, struct diags *diags)
{
	struct round *round = &engine->rounds->open;
	bool in_sweep = engine->phase == PHASE_CONFIGURING;

	/* A sweep has only just asked, and its new ports need their round whatever the answer. */
	if (!in_sweep && !mastership_prove(engine) && engine->state.lapse) {
		if (diags)
			diag_error(diags, NOWHERE,
				   "another subnet manager has been master, so no device was "
				   "written: see `ibtenant status`");
		return;
	}
	*round = (struct round){
		.engine = engine,
		.change = { &round->origin, engine->rounds->done, in_sweep,
			    diags ? diags : &round->unread },
		.origin = *origin,
	};
	if (origin->actor) {
		round->actor = *origin->actor;
		round->origin.actor = &round->actor;
	}
	enter(round, ROUND_REVOKING);
	decide_jobs(round);
	revoke_keys(round);
	round_resume(engine);
}

bool rounds_owe_grants(const struct engine *engine, uint64_t write)
{
	const struct rounds *rounds = engine->rounds;

	return rounds->lacked_commit && rounds->retry.due && rounds->gated_at < write;
}

void rounds_follow_commit(struct engine *engine)
{
	if (engine_may_start_round(engine) && rounds_owe_grants(engine, commit_latest(engine)))
		round_start(engine, &(struct origin){ .cause = CAUSE_SWEEP }, NULL);
}

void rounds_tick(struct engine *engine, int64_t now)
{
	struct rounds *rounds = engine->rounds;

	if (!engine_may_start_round(engine))
		return;
	changing_drop_confirmed(engine);
	if (backoff_is_due(&rounds->resweep, now)) {
		rounds->resweep.due = 0;
		engine_request_sweep(engine);
	}
	if (backoff_is_due(&rounds->retry, now))
		round_start(engine, &(struct origin){ .cause = CAUSE_SWEEP }, NULL);
}
