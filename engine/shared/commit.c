/* SPDX-License-Identifier: BSD-2-Clause */
/* Claims the epoch, and commits the state under it. */
#include "engine/shared/commit.h"

#include "engine/generation/generation.h"
#include "engine/ports/changing.h"
#include "engine/shared/view.h"
#include "policy/merge.h"

/* An election in etcd takes a second or two. */
#define OVERDUE (3 * SECOND)

enum standing commit_standing(const struct engine *engine)
{
	const struct stored_state *state = &engine->state;

	if (!engine->shared)
		return STANDING_COMMITTED;
	if (!state->sole_master)
		return STANDING_NO_EPOCH;
	return bundle_equal(state->in_force, state->agreed) && !engine->shared->unheard.count ?
		       STANDING_COMMITTED :
		       STANDING_UNCOMMITTED;
}

/* `policy` may be NULL. */
static void add_decisions(const struct engine *engine, struct policy *policy,
			  struct decisions_list *list)
{
	struct decisions *decisions =
		policy ? engine_decide(engine, policy, engine->decisions->fabric) : NULL;

	if (decisions && array_add(list, decisions))
		return;
	decisions_unref(decisions);
	list->failed = true;
}

void commit_list_possible_heads(const struct engine *engine, struct decisions_list *list)
{
	struct diags ignored = { 0 };
	struct policy *agreed = policy_compile(engine->state.agreed, &ignored);

	add_decisions(engine, agreed, list);
	array_for_each(policy, &engine->shared->unheard)
		if (*policy != engine->policy)
			add_decisions(engine, *policy, list);
	policy_unref(agreed);
	diags_free(&ignored);
}

static uint64_t higher(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static uint64_t next_sequence(const struct engine *engine)
{
	const struct shared *self = engine->shared;

	return higher(self->last_sequence,
		      higher(self->head.mark.sequence, engine->state.followed.sequence)) +
	       1;
}

uint64_t commit_demand(struct engine *engine)
{
	return engine->shared ? (engine->shared->demanded = next_sequence(engine)) : 0;
}

uint64_t commit_latest(const struct engine *engine)
{
	return engine->shared ? engine->shared->committed : 0;
}

/* Of the two halves of a split fabric, the larger one gets the store. */
bool commit_is_outranked(const struct engine *engine)
{
	const struct shared *self = engine->shared;
	uint64_t guid = self->head.mark.master;
	const json_t *holder = view_manager(self, guid);

	if (guid == engine_settings(engine).sm_guid || !json_member_true(holder, "alive") ||
	    (size_t)json_member_integer(holder, "ports", 0) < engine->ports.count)
		return false;
	/* If we can see it, and it does not answer as master, it has only just stopped. */
	return self->contested || !fabric_find_endport(engine->decisions->fabric, guid);
}

static bool may_write(const struct engine *engine)
{
	const struct shared *self = engine->shared;

	if (!engine_is_master(engine) || engine->state.lapse || !engine->state.in_force ||
	    !view_is_current(engine))
		return false;
	if (self->verdict == VERDICT_WENT_BACK)
		return self->vouched;
	return view_has_epoch(engine) || (view_is_followed(engine) && !commit_is_outranked(engine));
}

static bool is_overdue(const struct engine *engine)
{
	return engine->shared->writing && engine_now(engine) - engine->shared->sent_at > OVERDUE;
}

bool commit_is_slow(const struct engine *engine)
{
	return engine->shared->writing &&
	       engine_now(engine) - engine->shared->sent_at >= COMMIT_WAIT;
}

static bool is_due(const struct engine *engine)
{
	const struct shared *self = engine->shared;

	return !view_has_epoch(engine) || self->demanded > self->committed ||
	       engine->state.generation != self->head.state.generation;
}

bool commit_is_near(const struct engine *engine)
{
	return engine->shared && may_write(engine) && is_due(engine) &&
	       !engine->shared->refusal[0] && !is_overdue(engine);
}

enum commit_outcome commit_outcome(const struct engine *engine, uint64_t write)
{
	const struct shared *self = engine->shared;

	if (write <= self->voided)
		return COMMIT_FAILED;
	if (write <= self->committed)
		return COMMIT_DONE;
	return self->writing || !engine_is_standby(engine) ? COMMIT_PENDING : COMMIT_FAILED;
}

static const char *obstacle_of(const struct engine *engine)
{
	const struct shared *self = engine->shared;

	if (self->trouble[0])
		return self->trouble;
	if (self->verdict == VERDICT_NONE)
		return "it has not answered yet";
	if (self->verdict == VERDICT_FOREIGN)
		return "it holds another fabric's policy, which does not name this manager's port";
	if (self->verdict == VERDICT_UNREADABLE)
		return "it holds a policy that this release cannot compile";
	if (self->verdict == VERDICT_WENT_BACK && !self->vouched)
		return "it is empty or older than it was, as after a wipe or a restore";
	if (self->refusal[0] && engine_is_master(engine))
		return self->refusal;
	return is_overdue(engine) ? "it does not answer" : NULL;
}

bool commit_obstacle(const struct engine *engine, struct buf *out)
{
	const char *obstacle = engine->shared ? obstacle_of(engine) : NULL;

	if (obstacle && out)
		buf_printf(out, "the shared store cannot be used: %s", obstacle);
	return obstacle;
}

bool commit_cannot_claim(const struct engine *engine)
{
	return commit_standing(engine) == STANDING_NO_EPOCH && obstacle_of(engine);
}

bool commit_awaits_operator(const struct engine *engine)
{
	const struct shared *self = engine->shared;

	return self && view_is_current(engine) && self->verdict == VERDICT_WENT_BACK &&
	       !self->vouched;
}

void commit_note_applied(struct engine *engine)
{
	struct shared *self = engine->shared;

	if (commit_awaits_operator(engine)) {
		self->vouched = true;
		self->lapses_at_vouching = engine->lapses;
	}
}

static void list_earlier(const struct head *last, struct head *next)
{
	size_t count = 0;

	if (last->mark.master != next->mark.master)
		next->earlier[count++] = last->mark;
	for (size_t i = 0; i < HEAD_MASTERS && count < HEAD_MASTERS; i++)
		if (last->earlier[i].master != next->mark.master)
			next->earlier[count++] = last->earlier[i];
}

/* Higher than any history that a manager has followed, whatever the clocks say. */
static uint64_t new_history(const struct engine *engine)
{
	const struct shared *self = engine->shared;
	uint64_t last = higher(self->head.mark.history, engine->state.followed.history);

	for (size_t i = 0; i < json_array_size(self->managers); i++)
		last = higher(last, (uint64_t)json_member_integer(json_array_get(self->managers, i),
								  "history", 0));
	return higher((uint64_t)engine_wall_time(engine), last + 1);
}

static void mark_next_head(struct engine *engine, struct head *next)
{
	struct shared *self = engine->shared;
	const struct head_mark *followed = &engine->state.followed, *last = &self->head.mark;

	next->mark = (struct head_mark){ last->history, last->epoch, next_sequence(engine),
					 engine_settings(engine).sm_guid, self->run };
	next->epoch_began = self->head.epoch_began;
	next->vouched = self->head.vouched;
	if (view_has_epoch(engine))
		return;
	if (!last->history || self->vouched) {
		next->mark.history = new_history(engine);
		next->vouched = self->vouched;
	}
	next->mark.epoch = higher(last->epoch, followed->epoch) + 1;
	next->epoch_began = next->mark.sequence;
	self->claimed_epoch = next->mark.epoch;
	self->lapses_at_claim = engine->lapses;
}

/* A policy that only ends leases replaces the one before, or an outage would grow the list. */
static bool note_unheard(struct shared *self, struct policy *policy)
{
	struct policy **last =
		self->unheard.count ? &self->unheard.items[self->unheard.count - 1] : NULL;

	if (last && merge_only_ends((*last)->bundle, policy->bundle)) {
		policy_unref(*last);
		self->unheard.count--;
	}
	self->unheard.failed = false;
	if (array_add(&self->unheard, policy))
		policy_ref(policy);
	return !self->unheard.failed;
}

/* Returns false when out of memory. */
static bool note_offered(struct engine *engine)
{
	struct stored_state *state = &engine->state;
	struct bundle *offered;

	if (bundle_equal(state->in_force, state->offered ? state->offered : state->agreed))
		return true;
	offered = note_unheard(engine->shared, engine->policy) ?
			  merge_add_offer(state->offered, state->in_force) :
			  NULL;
	if (offered && !bundle_equal(offered, state->offered))
		bundle_assign(&state->offered, offered);
	bundle_unref(offered);
	return offered;
}

static void offer(struct engine *engine, bool for_notes_too)
{
	struct shared *self = engine->shared;
	struct head next = { 0 };

	if (!self)
		return;
	if (self->lapses_at_vouching != engine->lapses)
		self->vouched = false;
	if (self->writing || !may_write(engine) || engine_now(engine) < self->retry.due ||
	    !(for_notes_too || is_due(engine)))
		return;
	if (shared_members_assign(&next.state, &engine->state) ||
	    !changing_add_unconfirmed(engine, &next.state.notes) ||
	    (!is_due(engine) && !self->refusal[0] &&
	     shared_members_equal(&next.state, &self->head.state)) ||
	    !note_offered(engine)) {
		head_clear(&next);
		return;
	}
	next.time_left = generation_time_left(engine);
	next.origin = json_incref(generation_origin(engine));
	if (!next.origin && next.state.generation == self->head.state.generation)
		next.origin = json_incref(self->head.origin);
	mark_next_head(engine, &next);
	if (next.mark.history == self->head.mark.history)
		list_earlier(&self->head, &next);
	self->offer = next;
	self->expected = self->head.mark;
	self->last_sequence = next.mark.sequence;
	self->sent_at = engine_now(engine);
	self->writing = true;
	engine->shared_store->class->write(engine->shared_store, &self->expected, &self->offer);
}

void commit_offer(struct engine *engine)
{
	offer(engine, false);
}

void commit_offer_notes(struct engine *engine)
{
	offer(engine, true);
}
