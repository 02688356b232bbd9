/* SPDX-License-Identifier: BSD-2-Clause */
/* The store's events: heads, managers, trouble, and what became of our writes. */
#include "engine/shared/listen.h"

#include <stdio.h>

#include "engine/shared/commit.h"
#include "engine/shared/view.h"

#define FIRST_RETRY (100 * MILLISECOND)
#define LAST_RETRY SECOND

/* Whether we have written the head in this run, even if we never heard that we did. */
static bool is_our_own_work(const struct engine *engine)
{
	const struct head_mark *mark = &engine->shared->head.mark;

	return view_is_ours(engine, mark) && mark->sequence > engine->state.followed.sequence;
}

static void note_committed(struct engine *engine)
{
	struct shared *self = engine->shared;
	struct stored_state *state = &engine->state;

	view_note_followed(engine);
	self->committed = self->head.mark.sequence;
	if (self->committed == self->last_sequence)
		view_forget_failure(self);
	if (self->head.mark.epoch == self->claimed_epoch && engine->lapses == self->lapses_at_claim)
		state->sole_master = true;
	view_record_epoch(engine, false);
}

static void end_write(struct engine *engine, const struct shared_event *event)
{
	struct shared *self = engine->shared;

	if (event->kind == SHARED_WRITTEN && head_mark_equal(&self->head.mark, &self->expected))
		view_replace_head(self, &self->offer);
	/* After either failure, the head that follows says how things stand. */
	if (event->kind != SHARED_WRITTEN)
		backoff_fail(&self->retry, engine_now(engine), FIRST_RETRY, LAST_RETRY);
	if (event->kind == SHARED_FAILED)
		(void)snprintf(self->refusal, sizeof(self->refusal), "%s", event->problem);
	head_clear(&self->offer);
	self->writing = false;
}

/* The last master's final write can cross our claim, and is no reason for another sweep. */
static void take_head(struct engine *engine, struct head *head)
{
	struct shared *self = engine->shared;

	if (engine_is_master(engine) && !engine->state.sole_master && view_is_followed(engine) &&
	    !view_is_ours(engine, &head->mark) &&
	    engine->state.generation == head->state.generation &&
	    head_is_settled_by(&self->head, head)) {
		engine->state.followed = head->mark;
		backoff_reset(&self->retry);
	}
	self->trouble[0] = '\0';
	view_replace_head(self, head);
}

static void take_event(struct engine *engine, struct shared_event *event)
{
	struct shared *self = engine->shared;

	switch (event->kind) {
	case SHARED_HEAD:
		take_head(engine, &event->head);
		break;
	case SHARED_MANAGERS:
		json_decref(self->managers);
		self->managers = json_incref(event->managers);
		break;
	case SHARED_TROUBLE:
		(void)snprintf(self->trouble, sizeof(self->trouble), "%s", event->problem);
		break;
	default:
		end_write(engine, event);
	}
	head_clear(&event->head);
	json_decref(event->managers);
}

void listen_to_store(struct engine *engine, int64_t patience)
{
	struct shared_store *store = engine->shared_store;
	struct shared_event event = { 0 };

	if (!engine->shared)
		return;
	for (bool more = true; more; patience = 0) {
		more = store->class->receive(store, patience, &event);
		if (more)
			take_event(engine, &event);
		event = (struct shared_event){ 0 };
		if (is_our_own_work(engine))
			note_committed(engine);
		view_judge(engine);
	}
	commit_offer(engine);
}
