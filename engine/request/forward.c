/* SPDX-License-Identifier: BSD-2-Clause */
/* The requests that are with the master. */
#include "engine/request/forward.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/request/merge.h"
#include "engine/shared/commit.h"
#include "engine/shared/shared.h"
#include "engine/shared/store.h"

/* After the request's own timeout, the master's reply that says so is still to come. */
#define REPLY_PATIENCE (10 * SECOND)
#define QUESTION_PATIENCE (20 * SECOND)
#define MERGE_PATIENCE (2 * MINUTE)
#define MERGE_AGAIN SECOND

struct errand {
	uint64_t number;
	struct envelope envelope;
	int64_t until;
};

struct forward {
	struct ARRAY_OF(struct errand) errands;
	uint64_t last_number;

	uint64_t merge_number;  /* 0 while none is under way */
	struct bundle *merging; /* the policy whose edits it has */
	int64_t merge_due;      /* to send one, or to give it up */
};

int forward_create(struct engine *engine)
{
	engine->forward = calloc(1, sizeof(*engine->forward));
	return engine->forward ? 0 : -ENOMEM;
}

static void fail(struct engine *engine, const struct envelope *envelope, enum request_error error,
		 const char *why)
{
	struct request request = { 0 };

	request_fail(&request, error, "%s%s", why,
		     error == ERROR_NO_ANSWER && envelope->kind->effect != ONLY_ASKS ?
			     "; the master may have made the change, so see `ibtenant status`" :
			     "");
	request_reply(engine, envelope->ticket, error, &request);
}

static void withdraw(struct engine *engine, struct errand *errand, const char *why)
{
	engine->shared_store->class->withdraw(engine->shared_store, errand->number);
	fail(engine, &errand->envelope, ERROR_NO_ANSWER, why);
	json_decref(errand->envelope.body);
}

void forward_destroy(struct engine *engine)
{
	struct forward *self = engine->forward;

	if (!self)
		return;
	array_for_each(errand, &self->errands)
		withdraw(engine, errand, "OpenSM is shutting down on this host");
	array_free(&self->errands);
	bundle_unref(self->merging);
	free(self);
}

/* Sets `*body` to a new reference. What another manager has packed stays as it is. */
static enum request_error pack(struct engine *engine, const struct envelope *envelope,
			       struct request *request, int64_t patience, json_t **body)
{
	request_handler *add = request_was_forwarded(request) ? NULL : envelope->kind->pack;
	enum request_error error = add ? add(engine, request) : REQUEST_OK;

	*body = error ? NULL :
			json_with(json_copy(envelope->body), "timeout", json_integer(patience));
	if (request->result && json_object_update_new(*body, request->result)) {
		json_decref(*body);
		*body = NULL;
	}
	request->result = NULL;
	return error || *body ? error : request_fail(request, ERROR_NO_MEMORY, "out of memory");
}

enum request_error forward_send(struct engine *engine, const struct envelope *envelope,
				struct request *request)
{
	struct forward *self = engine->forward;
	/* The time that it has waited here is part of its timeout. */
	int64_t now = engine_now(engine), left = envelope->since + envelope->patience - now;
	int64_t patience = left > 0 ? left : 0;
	struct errand errand = { ++self->last_number, *envelope,
				 now + (envelope->kind->effect == ONLY_ASKS ?
						QUESTION_PATIENCE :
						patience + REPLY_PATIENCE) };
	json_t *body;
	enum request_error error = pack(engine, envelope, request, patience, &body);

	if (!error && !array_add(&self->errands, errand))
		error = request_fail(request, ERROR_NO_MEMORY, "out of memory");
	self->errands.failed = false;
	if (!error) {
		json_incref(envelope->body);
		diags_free(&request->diags);
		engine->shared_store->class->forward(engine->shared_store, errand.number,
						     &envelope->principal, body);
	}
	json_decref(body);
	return error;
}

void forward_qualify_answer(const struct engine *engine, struct request *request)
{
	if (!engine->shared || !request->result || request->kind->stays_here ||
	    (engine_is_master(engine) && commit_standing(engine) != STANDING_NO_EPOCH))
		return;
	diag_warning(&request->diags, NOWHERE,
		     "the master cannot be reached through the shared store, so this is the answer "
		     "of a manager that may be behind: see `ibtenant status`");
	json_object_set_new(request->result, "may_be_behind", json_true());
}

static void end_merge(struct engine *engine, bool committed)
{
	struct forward *self = engine->forward;

	/* If we have taken a head meanwhile, those edits were merged here. */
	if (committed && engine_is_standby(engine) && self->merging == engine->state.in_force)
		bundle_assign(&engine->state.agreed, self->merging);
	bundle_assign(&self->merging, NULL);
	self->merge_number = 0;
	self->merge_due = engine_now(engine) + MERGE_AGAIN;
}

static void send_merge(struct engine *engine, int64_t now)
{
	struct forward *self = engine->forward;
	const struct control_peer us = { .pid = getpid(),
					 .uid = geteuid(),
					 .gid = getegid(),
					 .login_uid = (uid_t)-1,
					 .permissions = CONTROL_ALL_PERMISSIONS };
	json_t *body = merge_request(engine);

	if (!body)
		return;
	self->merge_number = ++self->last_number;
	self->merge_due = now + MERGE_PATIENCE;
	bundle_assign(&self->merging, engine->state.in_force);
	engine->shared_store->class->forward(engine->shared_store, self->merge_number, &us, body);
	json_decref(body);
}

/* Returns whether the request is to be tried here instead. */
static bool end_errand(struct engine *engine, struct errand *errand, struct shared_reply *reply)
{
	struct request request = { .diags = reply->diags, .result = reply->result };
	struct buf why = { 0 };

	if (reply->delivery == ANSWERED) {
		request_reply(engine, errand->envelope.ticket, reply->error, &request);
		*reply = (struct shared_reply){ 0 };
	} else if (reply->delivery == MAYBE_DELIVERED &&
		   errand->envelope.kind->effect != ONLY_ASKS) {
		fail(engine, &errand->envelope, ERROR_NO_ANSWER,
		     diags_first_error(&reply->diags, &why));
		buf_free(&why);
	} else {
		return true;
	}
	json_decref(errand->envelope.body);
	return false;
}

static bool take_reply(struct engine *engine, struct shared_reply *reply, struct envelope *returned)
{
	struct forward *self = engine->forward;
	uint64_t number = reply->ticket;
	bool came_back = false;

	/* Ports that the master could not confirm are its own affair from here. */
	if (number == self->merge_number)
		end_merge(engine, reply->delivery == ANSWERED &&
					  (!reply->error || reply->error == ERROR_UNCONFIRMED));
	/* The caller's next question here is to find the change. */
	shared_work(engine);
	array_for_each(errand, &self->errands) {
		if (errand->number != number || !end_errand(engine, errand, reply))
			continue;
		*returned = errand->envelope;
		came_back = returned->returned = true;
	}
	array_keep_if(errand, &self->errands, errand->number != number);
	return came_back;
}

bool forward_collect(struct engine *engine, struct envelope *returned)
{
	struct shared_store *store = engine->shared_store;
	struct shared_reply reply = { 0 };
	bool came_back = false;

	while (store && !came_back && store->class->take_reply(store, &reply)) {
		came_back = take_reply(engine, &reply, returned);
		diags_free(&reply.diags);
		json_decref(reply.result);
		reply = (struct shared_reply){ 0 };
	}
	return came_back;
}

/* Returns whether it did. */
static bool withdraw_if_due(struct engine *engine, struct errand *errand, int64_t now)
{
	if (now < errand->until &&
	    engine->clients->is_waiting(engine->clients, errand->envelope.ticket))
		return false;
	withdraw(engine, errand, "the master has not answered in time");
	return true;
}

void forward_tick(struct engine *engine, int64_t now)
{
	struct forward *self = engine->forward;

	array_keep_if(errand, &self->errands, !withdraw_if_due(engine, errand, now));
	if (now < self->merge_due)
		return;
	if (self->merge_number) {
		engine->shared_store->class->withdraw(engine->shared_store, self->merge_number);
		end_merge(engine, false);
	} else if (engine_is_standby(engine) && shared_route(engine, false) == ROUTE_MASTER &&
		   !commit_obstacle(engine, NULL)) {
		send_merge(engine, now);
	}
}
