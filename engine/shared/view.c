/* SPDX-License-Identifier: BSD-2-Clause */
/* Judges the store's head against what we and the other managers have seen. */
#include "engine/shared/view.h"

#include "engine/ports/lapse.h"

struct policy *view_head_policy(struct shared *self)
{
	struct diags diags = { 0 };

	if (self->head_policy || self->head_is_unreadable)
		return self->head_policy;
	if (self->head.state.in_force)
		self->head_policy = policy_compile(self->head.state.in_force, &diags);
	self->head_is_unreadable = !self->head_policy && !diags.out_of_memory;
	diags_free(&diags);
	return self->head_policy;
}

void view_replace_head(struct shared *self, struct head *head)
{
	if (!bundle_equal(self->head.state.in_force, head->state.in_force)) {
		policy_unref(self->head_policy);
		self->head_policy = NULL;
		self->head_is_unreadable = false;
	}
	head_clear(&self->head);
	self->head = *head;
	*head = (struct head){ 0 };
	self->has_head = true;
}

bool view_is_ours(const struct engine *engine, const struct head_mark *mark)
{
	return mark->run == engine->shared->run && mark->master == engine_settings(engine).sm_guid;
}

bool view_is_current(const struct engine *engine)
{
	const struct shared *self = engine->shared;

	return !self->trouble[0] &&
	       (self->verdict == VERDICT_TRUSTED || self->verdict == VERDICT_WENT_BACK);
}

bool view_is_followed(const struct engine *engine)
{
	return engine->shared->has_head &&
	       head_mark_equal(&engine->shared->head.mark, &engine->state.followed);
}

void view_forget_unheard(struct shared *self)
{
	array_for_each(policy, &self->unheard)
		policy_unref(*policy);
	array_free(&self->unheard);
}

void view_forget_failure(struct shared *self)
{
	self->refusal[0] = '\0';
	backoff_reset(&self->retry);
}

void view_note_followed(struct engine *engine)
{
	struct shared *self = engine->shared;
	struct stored_state *state = &engine->state;

	state->followed = self->head.mark;
	state->went_back = false;
	bundle_assign(&state->agreed, self->head.state.in_force);
	bundle_assign(&state->offered, NULL);
	view_forget_unheard(self);
	self->has_own_past = false;
}

bool view_has_epoch(const struct engine *engine)
{
	return engine->state.sole_master && engine->shared->verdict == VERDICT_TRUSTED &&
	       view_is_followed(engine) && view_is_ours(engine, &engine->state.followed);
}

const json_t *view_manager(const struct shared *self, uint64_t guid)
{
	for (size_t i = 0; i < json_array_size(self->managers); i++)
		if (json_member_guid(json_array_get(self->managers, i), "guid") == guid)
			return json_array_get(self->managers, i);
	return NULL;
}

void view_record_epoch(struct engine *engine, bool again)
{
	struct shared *self = engine->shared;
	const struct head_mark *mark = &self->head.mark;

	if (!again && mark->history == self->logged.history && mark->epoch == self->logged.epoch)
		return;
	self->logged = *mark;
	if (mark->master == engine_settings(engine).sm_guid)
		record_own_epoch(engine->log, mark);
	else
		record_epoch(engine->log, mark);
}

/* For a history that we have not followed before. */
static enum verdict judge_fabric(struct engine *engine)
{
	struct shared *self = engine->shared;
	const struct backend_settings settings = engine_settings(engine);
	const struct policy *policy = view_head_policy(self);
	uint64_t master = self->head.mark.master;

	if (!policy)
		return self->head_is_unreadable ? VERDICT_UNREADABLE : VERDICT_NONE;
	return master == settings.sm_guid || master == settings.former_master_guid ||
			       policy_find_port(policy, settings.sm_guid) ||
			       policy_find_switch(policy, settings.sm_guid) ?
		       VERDICT_TRUSTED :
		       VERDICT_FOREIGN;
}

/* NULL if that master has written none, or so long ago that it is forgotten. */
static const struct head_mark *last_head_of(const struct head *head, uint64_t master)
{
	for (size_t i = 0; i < HEAD_MASTERS; i++)
		if (head->earlier[i].master == master)
			return &head->earlier[i];
	return head->mark.master == master ? &head->mark : NULL;
}

/*
 * Of two heads of one history: whether `head` cannot have come from `followed`. A master never
 * writes to a store that has lost its own head, so its last one there tells, however far others
 * have gone on.
 */
static bool is_older_or_forked(const struct head *head, const struct head_mark *followed)
{
	const struct head_mark *last = last_head_of(head, followed->master);

	if (head->mark.epoch > followed->epoch && head->epoch_began <= followed->sequence)
		return true;
	if (!last)
		return !head->earlier[HEAD_MASTERS - 1].master;
	if (last->sequence < followed->sequence || last->epoch < followed->epoch)
		return true;
	return last->epoch == followed->epoch && followed->run && last->run != followed->run;
}

/* A restored store can grow past the head that it lost, so the finding is kept in the state. */
static bool has_gone_back(struct engine *engine)
{
	const struct head *head = &engine->shared->head;
	struct stored_state *state = &engine->state;

	if (!state->followed.history)
		return false;
	if (head->mark.history != state->followed.history)
		return !head->vouched || head->mark.history < state->followed.history;
	if (view_is_followed(engine))
		state->went_back = false;
	else if (is_older_or_forked(head, &state->followed))
		state->went_back = true;
	return state->went_back;
}

static bool another_has_seen_more(const struct engine *engine)
{
	const struct shared *self = engine->shared;
	uint64_t history = self->head.mark.history;

	for (size_t i = 0; i < json_array_size(self->managers); i++) {
		const json_t *manager = json_array_get(self->managers, i);

		if (json_member_guid(manager, "guid") == engine_settings(engine).sm_guid)
			continue;
		if (history ? (uint64_t)json_member_integer(manager, "distrusts", 0) == history :
			      json_member_integer(manager, "history", 0) != 0)
			return true;
	}
	return false;
}

static enum verdict find_verdict(struct engine *engine)
{
	struct shared *self = engine->shared;
	uint64_t history = self->head.mark.history;
	enum verdict verdict = VERDICT_TRUSTED;

	self->saw_it_go_back = false;
	if (!self->has_head || !engine_settings(engine).sm_guid)
		return VERDICT_NONE;
	if (history && history != engine->state.followed.history)
		verdict = judge_fabric(engine);
	if (verdict != VERDICT_TRUSTED)
		return verdict;
	self->saw_it_go_back = has_gone_back(engine);
	if (self->saw_it_go_back || another_has_seen_more(engine))
		return VERDICT_WENT_BACK;
	return self->head_is_unreadable ? VERDICT_UNREADABLE : VERDICT_TRUSTED;
}

static void examine_ports_again(struct engine *engine, enum lapse lapse)
{
	if (engine_is_master(engine) && !engine->state.lapse)
		engine_request_sweep(engine);
	lapse_note(engine, lapse);
}

void view_judge(struct engine *engine)
{
	struct shared *self = engine->shared;
	enum verdict before = self->verdict;

	self->verdict = find_verdict(engine);
	if (self->verdict == VERDICT_TRUSTED && !view_is_followed(engine)) {
		/* An open round may still read back what it has revoked. */
		engine->state.sole_master = false;
		if (!engine_round_is_open(engine))
			examine_ports_again(engine, LAPSE_BEHIND);
	}
	if (self->verdict == before)
		return;
	self->vouched = false;
	self->refusal[0] = '\0';
	backoff_reset(&self->retry);
	/* Only a master that has been alone all along knows what the store has lost. */
	if (self->verdict == VERDICT_UNREADABLE ||
	    (self->verdict == VERDICT_WENT_BACK &&
	     !(self->saw_it_go_back && engine->state.sole_master)))
		examine_ports_again(engine, LAPSE_OTHER_MASTER);
}
