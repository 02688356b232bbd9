/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which policy is in force: taking up candidates, the last good policy, and rolling back.
 * Nothing here touches the fabric; the caller runs a round afterwards.
 */
#ifndef IBTENANT_ENGINE_GENERATION_GENERATION_H
#define IBTENANT_ENGINE_GENERATION_GENERATION_H

#include "engine/core/core.h"

/* A policy that compiled and holds on the fabric. */
struct candidate {
	struct policy *policy;
	struct decisions *decisions;
};

/* Puts the stored policy in force, or the closed one. Returns 0 or -errno. */
int generation_create(struct engine *engine);
void generation_destroy(struct engine *engine);

/* Evaluates `bundle` on `fabric`, which may be NULL. Returns false after an error. */
bool candidate_prepare(struct engine *engine, struct bundle *bundle, struct fabric *fabric,
		       struct candidate *candidate, struct diags *diags);
void candidate_release(struct candidate *candidate);

bool generation_is_in_force(const struct engine *engine, const struct bundle *bundle);
/* Puts the candidate in force, as a new generation if it differs. Returns whether it did. */
bool generation_adopt(struct engine *engine, const struct candidate *candidate,
		      const struct origin *origin);
/*
 * Puts a bundle in force that only takes something away, whatever the fabric has come to violate
 * meanwhile. Returns false, with an error, if it is NULL or does not compile.
 */
bool generation_adopt_regardless(struct engine *engine, struct bundle *bundle,
				 const struct origin *origin, struct diags *diags);
/*
 * Takes the shared members of `next`, which another master has committed, and leaves it the old
 * notes. `policy` is its policy compiled, and `origin` may be NULL. engine->decisions stays as it
 * is.
 */
void generation_follow(struct engine *engine, struct stored_state *next, struct policy *policy,
		       json_t *origin);
/* Who asked for the generation in force, for other managers' logs. Borrowed; NULL if not known. */
json_t *generation_origin(const struct engine *engine);
/* Whether `old` is a permanent tenant that `next` lacks. */
bool generation_deletes_tenant(const struct partition *old, const struct policy *next);

/* Sets engine->decisions for a newly discovered fabric. Returns false when out of memory. */
bool generation_decide(struct engine *engine, struct fabric *fabric);

/* The files before the last change, with today's leases. Returns false after an error. */
bool generation_prepare_rollback(struct engine *engine, struct candidate *candidate,
				 struct diags *diags);
void generation_roll_back(struct engine *engine, const struct candidate *candidate,
			  const struct origin *origin);
/* Leaves nothing to roll back to, and stops the timer. */
void generation_forget_past(struct engine *engine);
/* Starts the timer for `confirm`, or stops it if `duration` is 0. */
void generation_await_confirmation(struct engine *engine, int64_t duration);
bool generation_confirmation_overdue(const struct engine *engine);
/* What is left of the timer, or 0. The second leaves it no more than `left`. */
int64_t generation_time_left(const struct engine *engine);
void generation_limit_timer(struct engine *engine, int64_t left);
/* After a timer's rollback has failed: it is overdue again in a second. */
void generation_postpone_rollback(struct engine *engine);

#endif
