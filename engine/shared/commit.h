/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A master's writes to the shared store. Each replaces the head that its state descends from, so it
 * fails once another manager has written. The first after a start or a lapse is a claim, which
 * begins a new epoch.
 *
 * Without a shared store, every policy counts as committed.
 */
#ifndef IBTENANT_ENGINE_SHARED_COMMIT_H
#define IBTENANT_ENGINE_SHARED_COMMIT_H

#include "engine/core/core.h"

/* No round and no revocation waits longer for one write. */
#define COMMIT_WAIT (200 * MILLISECOND)

/* Which keys a port may gain. */
enum standing {
	STANDING_COMMITTED,   /* those of the policy in force */
	STANDING_UNCOMMITTED, /* only those that each possible head gives it too */
	STANDING_NO_EPOCH,    /* none, as another master may have changed their owner */
};

enum commit_outcome {
	COMMIT_DONE,
	COMMIT_PENDING,
	COMMIT_FAILED, /* for now or for good; commit_obstacle() says why */
};

struct decisions_list ARRAY_OF(struct decisions *);

enum standing commit_standing(const struct engine *engine);
/*
 * Adds each policy that the store may have, on the fabric of the last sweep: the last that was
 * committed, and those of later writes that may have landed unheard. The caller unrefs them.
 */
void commit_list_possible_heads(const struct engine *engine, struct decisions_list *list);

/*
 * Asks for a write of the state as it is now, even if nothing has changed: only that proves that we
 * have answered from the latest head. Returns a number for the write, or 0 without a shared store.
 */
uint64_t commit_demand(struct engine *engine);
enum commit_outcome commit_outcome(const struct engine *engine, uint64_t write);
/* The number of our last write that took effect. */
uint64_t commit_latest(const struct engine *engine);
/* Whether the store is out of use. If so, appends why to `out`, which may be NULL. */
bool commit_obstacle(const struct engine *engine, struct buf *out);
/* Whether that keeps us from the epoch, so that our policy may be out of date for some time. */
bool commit_cannot_claim(const struct engine *engine);

/* Begins a claim, or a write of a change, if one is due. */
void commit_offer(struct engine *engine);
/* The same, also if only the notes on ports have changed. Not while a round is open. */
void commit_offer_notes(struct engine *engine);
/* Whether a write is under way or about to be, and there is no sign that it will fail. */
bool commit_is_near(const struct engine *engine);
/* Whether a write has been under way for COMMIT_WAIT. Only with a shared store. */
bool commit_is_slow(const struct engine *engine);
/* Whether another master has the epoch, and a better right to it. */
bool commit_is_outranked(const struct engine *engine);

/* Whether the store has gone back, and nobody has vouched for our state yet. */
bool commit_awaits_operator(const struct engine *engine);
/* An operator has applied the files, so our state may replace a store that has gone back. */
void commit_note_applied(struct engine *engine);

#endif
