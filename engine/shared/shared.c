/* SPDX-License-Identifier: BSD-2-Clause */
/* The life of the shared state, and its alarms. */
#include "engine/shared/shared.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/core/alarm.h"
#include "engine/shared/commit.h"
#include "engine/shared/follow.h"
#include "engine/shared/listen.h"
#include "engine/shared/peers.h"
#include "engine/shared/roster.h"
#include "engine/shared/view.h"

#define START_WAITS (2 * SECOND)

#define FIX_UNAVAILABLE                                                                         \
	"check etcd, and the osmtenant.store options in opensm.conf; until then no new key is " \
	"granted, and revocations go on"
#define FIX_RESTORED                                                                               \
	"if osmtenant.store and store_prefix are right, run `ibtenant plan` and `ibtenant apply` " \
	"on the master, which puts its policy and leases into the store"

/* `activate` has moved the state on purpose, so it is new to the store that it finds. */
static void leave_history(struct stored_state *state)
{
	state->followed = (struct head_mark){ 0 };
	state->went_back = false;
	bundle_assign(&state->agreed, NULL);
}

int shared_create(struct engine *engine)
{
	struct stored_state *state = &engine->state;
	struct shared *self;

	if (state->lapse)
		state->sole_master = false;
	if (!engine->shared_store)
		return 0;
	self = engine->shared = calloc(1, sizeof(*self));
	if (!self)
		return -ENOMEM;
	self->run = (uint64_t)engine_wall_time(engine);
	if (state->followed.history && state->followed.history == engine->options.store_after)
		leave_history(state);
	self->has_own_past = state->in_force && !state->followed.history && !state->standby &&
			     state->lapse != LAPSE_RESTORED;
	/* Until its first commit, a state from before the store is as good as it was without. */
	if (state->in_force && !state->agreed)
		state->sole_master = !state->lapse && !state->standby;
	/* A backup's unshared edits have been merged or overtaken long since. */
	if (state->lapse == LAPSE_RESTORED && !bundle_equal(state->agreed, state->in_force)) {
		state->followed.run = 0;
		bundle_assign(&state->agreed, NULL);
		bundle_assign(&state->offered, NULL);
	}
	if (!state->agreed)
		bundle_assign(&state->agreed, state->in_force);
	/* The gate needs each write that may have landed, and that list went with the last run. */
	if (state->offered)
		state->sole_master = false;
	return peers_create(engine) ? -ENOMEM : roster_create(engine);
}

void shared_destroy(struct engine *engine)
{
	struct shared *self = engine->shared;

	if (!self)
		return;
	roster_destroy(engine);
	peers_destroy(engine);
	head_clear(&self->head);
	head_clear(&self->offer);
	view_forget_unheard(self);
	policy_unref(self->head_policy);
	json_decref(self->managers);
	free(self);
}

void shared_start(struct engine *engine)
{
	const struct shared *self = engine->shared;
	int64_t until = engine_now(engine) + START_WAITS;

	while (self && !self->has_head && !self->trouble[0] && engine_now(engine) < until)
		listen_to_store(engine, until - engine_now(engine));
	if (self)
		peers_follow_preference(engine);
}

void shared_work(struct engine *engine)
{
	if (!engine->shared)
		return;
	listen_to_store(engine, 0);
	if (engine_is_standby(engine))
		follow_as_standby(engine);
	peers_follow_preference(engine);
	peers_announce(engine, engine_now(engine));
}

enum route shared_route(const struct engine *engine, bool urgent)
{
	const struct shared *self = engine->shared;

	if (!self || !view_is_current(engine) || view_has_epoch(engine))
		return ROUTE_HERE;
	if (engine_is_master(engine) && (engine->state.lapse || (self->verdict == VERDICT_TRUSTED &&
								 !view_is_followed(engine))))
		return ROUTE_NOT_YET;
	if (engine_is_master(engine) &&
	    (self->verdict == VERDICT_WENT_BACK || !commit_is_outranked(engine)))
		return commit_is_near(engine) && !(urgent && commit_is_slow(engine)) ?
			       ROUTE_NOT_YET :
			       ROUTE_HERE;
	return peers_have_server(engine) ? ROUTE_MASTER : ROUTE_NOT_YET;
}

/* These come and go with every election in etcd, so only one that lasts is recorded. */
static void show_if(struct engine *engine, bool stands, enum alarm_kind kind, const char *message,
		    const char *fix)
{
	if (stands)
		alarm_report(engine, kind,
			     (struct alarm){ .subject = "", .message = message, .fix = fix },
			     kind == ALARM_STORE_RESTORED ? ONSET_RECORDED : ONSET_SHOWN);
	else
		alarm_clear(engine, kind, "");
}

static void review_epoch(struct engine *engine, bool usable)
{
	struct buf message = { 0 };
	bool outranked = usable && engine_is_master(engine) && commit_is_outranked(engine);

	if (outranked) {
		buf_puts(&message, "the manager on ");
		policy_port_name(engine->policy, engine->shared->head.mark.master, &message);
		buf_puts(&message, " is master too, and has the store's epoch, so this one grants "
				   "no key");
		show_if(engine, true, ALARM_NO_EPOCH, buf_text(&message),
			"reconnect the two parts of the fabric, or stop one of the two managers");
	} else {
		show_if(engine, usable && engine_is_standby(engine) && !peers_have_server(engine),
			ALARM_NO_EPOCH,
			"no master is using the shared store, so this standby may be behind, and "
			"changes made here wait",
			"run `ibtenant status` on the master, and give it the same osmtenant.store "
			"options");
	}
	buf_free(&message);
}

void shared_tick(struct engine *engine)
{
	struct buf obstacle = { 0 };
	bool blocked, restored;

	if (!engine->shared)
		return;
	if (!engine_round_is_open(engine))
		commit_offer_notes(engine);
	blocked = commit_obstacle(engine, &obstacle);
	restored = commit_awaits_operator(engine);
	show_if(engine, blocked && !restored, ALARM_STORE_UNAVAILABLE, buf_text(&obstacle),
		FIX_UNAVAILABLE);
	show_if(engine, restored, ALARM_STORE_RESTORED, buf_text(&obstacle), FIX_RESTORED);
	review_epoch(engine, !blocked);
	roster_review(engine, engine_now(engine));
	buf_free(&obstacle);
}
