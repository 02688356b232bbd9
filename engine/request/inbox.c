/* SPDX-License-Identifier: BSD-2-Clause */
/* The queue of changes, and the replies. */
#include "engine/request/inbox.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/alarm.h"
#include "engine/request/carry_out.h"
#include "engine/request/deferred.h"
#include "engine/request/edit.h"
#include "engine/request/forward.h"
#include "engine/request/refusals.h"
#include "engine/request/route.h"
#include "engine/request/table.h"

#define DEFAULT_WAIT (120 * SECOND)
/* Once duplicate GUIDs are known, discovery will not end by itself. */
#define WAIT_ON_DUPLICATES SECOND
#define MAX_WAITING CONTROL_MAX_CLIENTS

struct inbox {
	struct envelope queue[MAX_WAITING];
	size_t queued;

	/* The request whose round is open. */
	bool has_current;
	struct envelope current;
	struct request request;

	struct refusals refusals;
};

static bool is_refusal(const struct request_kind *kind, enum request_error error,
		       const struct request *request)
{
	if (!kind || !error || request->result || request->on_record)
		return false;
	return error == ERROR_PERMISSION_DENIED || kind->effect != ONLY_ASKS;
}

/* Every request ends here unless its reply is deferred, so that no refusal goes unrecorded. */
static void answer(struct engine *engine, const struct envelope *envelope, enum request_error error,
		   struct request *request)
{
	struct buf problem = { 0 };

	if (is_refusal(envelope->kind, error, request))
		refusals_note(&engine->inbox->refusals, engine->log, engine_now(engine),
			      &envelope->principal, envelope->kind->name,
			      diags_first_error(&request->diags, &problem),
			      json_member_text(envelope->body, "reason", NULL));
	buf_free(&problem);
	request_reply(engine, envelope->ticket, error, request);
}

static void refuse(struct engine *engine, const struct envelope *envelope, enum request_error error,
		   const char *why, const char *detail)
{
	struct request request = { 0 };

	answer(engine, envelope, request_fail(&request, error, "%s%s", why, detail), &request);
}

static void finish(struct engine *engine, const struct envelope *envelope, enum request_error error,
		   struct request *request)
{
	if (!envelope->body) {
		json_decref(request->result);
		diags_free(&request->diags);
	} else if (!deferred_take(engine, envelope, error, request)) {
		answer(engine, envelope, error, request);
	}
}

static void finish_current(struct engine *engine, enum request_error error)
{
	struct inbox *inbox = engine->inbox;

	finish(engine, &inbox->current, error, &inbox->request);
	json_decref(inbox->current.body);
	inbox->has_current = false;
}

void inbox_resume(struct engine *engine)
{
	if (engine->inbox->has_current && !engine_round_is_open(engine))
		finish_current(engine, carry_out_end(engine, &engine->inbox->request));
}

static struct request request_in(struct engine *engine, const struct envelope *envelope)
{
	return (struct request){
		.kind = envelope->kind,
		.body = envelope->body,
		.principal = envelope->body ? &envelope->principal : NULL,
		.began = engine_now(engine),
		.generation = engine->state.generation,
	};
}

/* Takes the envelope's body. */
static void run_change(struct engine *engine, struct envelope envelope, request_handler *handle)
{
	struct inbox *inbox = engine->inbox;
	enum request_error error;

	inbox->has_current = true;
	inbox->current = envelope;
	inbox->request = request_in(engine, &inbox->current);
	error = handle(engine, &inbox->request);
	if (!inbox->request.wants_round) {
		finish_current(engine, error);
		return;
	}
	carry_out_begin(engine, &inbox->request);
	inbox_resume(engine);
}

void inbox_run_timer(struct engine *engine, request_handler *handle)
{
	run_change(engine, (struct envelope){ 0 }, handle);
}

static void note_queue(struct engine *engine)
{
	engine->apply_waits = false;
	for (size_t i = 0; i < engine->inbox->queued; i++)
		engine->apply_waits |= engine->inbox->queue[i].kind->takes_files;
}

/* The caller gets the envelope's body. */
static struct envelope dequeue(struct engine *engine, size_t at)
{
	struct inbox *inbox = engine->inbox;
	struct envelope envelope = inbox->queue[at];

	inbox->queued--;
	memmove(inbox->queue + at, inbox->queue + at + 1, (inbox->queued - at) * sizeof(envelope));
	engine->changes_dequeued++;
	note_queue(engine);
	return envelope;
}

static void enqueue(struct engine *engine, const struct envelope *envelope)
{
	struct inbox *inbox = engine->inbox;

	if (envelope->patience < 0) {
		refuse(engine, envelope, ERROR_BAD_REQUEST, "the timeout is out of range", "");
	} else if (inbox->queued == MAX_WAITING) {
		refuse(engine, envelope, ERROR_BUSY, "too many changes are waiting; try again", "");
	} else {
		json_incref(envelope->body);
		inbox->queue[inbox->queued++] = *envelope;
		engine->changes_queued++;
		note_queue(engine);
	}
}

static void pass_on(struct engine *engine, const struct envelope *envelope)
{
	struct request request = request_in(engine, envelope);
	enum request_error error = forward_send(engine, envelope, &request);

	if (error)
		answer(engine, envelope, error, &request);
}

static void dispatch(struct engine *engine, const struct envelope *envelope)
{
	enum route route = route_of(engine, envelope, false);
	struct request request = request_in(engine, envelope);

	if (envelope->kind->effect == CHANGES_BETWEEN_SWEEPS || route == ROUTE_NOT_YET)
		enqueue(engine, envelope);
	else if (route == ROUTE_MASTER)
		pass_on(engine, envelope);
	else
		finish(engine, envelope, route_handle_here(engine, &request), &request);
}

static void take_in(struct engine *engine, const struct envelope *envelope)
{
	const struct request_kind *kind = envelope->kind;
	unsigned int permissions = envelope->principal.permissions;
	struct request request = request_in(engine, envelope);

	if (!kind)
		refuse(engine, envelope, ERROR_UNKNOWN_COMMAND,
		       "the plugin knows no such command: ",
		       json_member_text(envelope->body, "command", ""));
	else if (permissions != CONTROL_ALL_PERMISSIONS && !(permissions & kind->permissions))
		answer(engine, envelope,
		       request_fail(&request, ERROR_PERMISSION_DENIED,
				    "permission denied for %s: run as root%s", kind->name,
				    who_else_has(kind->permissions)),
		       &request);
	else
		dispatch(engine, envelope);
}

void inbox_submit(struct engine *engine, uint64_t ticket, const struct control_peer *principal,
		  json_t *body)
{
	int64_t now = engine_now(engine);

	if (!body)
		refusals_note(&engine->inbox->refusals, engine->log, now, principal, NULL,
			      "permission denied", NULL);
	/* By now, the client may have given up waiting for its turn. */
	else if (engine->clients->is_waiting(engine->clients, ticket))
		take_in(engine, &(struct envelope){
					ticket, request_kind_of(body), body, *principal, now,
					member_duration(body, "timeout", DEFAULT_WAIT), false });
}

static void refuse_queued(struct engine *engine, size_t at, enum request_error error,
			  const char *why, const char *detail)
{
	struct envelope envelope = dequeue(engine, at);

	refuse(engine, &envelope, error, why, detail);
	json_decref(envelope.body);
}

static void give_up_waiting(struct engine *engine, int64_t now)
{
	for (size_t at = engine->inbox->queued; at--;) {
		const struct envelope *envelope = &engine->inbox->queue[at];

		if (engine->discovery_blocked && now - envelope->since >= WAIT_ON_DUPLICATES)
			refuse_queued(
				engine, at, ERROR_TIMED_OUT,
				"nothing was changed, as OpenSM cannot finish discovery: ",
				alarm_message(engine, ALARM_DUPLICATE_GUID, "a GUID is duplicate"));
		else if (now - envelope->since >= envelope->patience)
			refuse_queued(
				engine, at, ERROR_TIMED_OUT,
				"nothing was changed, as OpenSM did not finish its sweep in time",
				"");
	}
}

/* Changes keep their order, so a revocation hurries those that are ahead of it. */
static enum route route_of_first(const struct engine *engine)
{
	const struct inbox *inbox = engine->inbox;
	bool urgent = false;

	for (size_t at = 0; at < inbox->queued && !urgent; at++)
		urgent = inbox->queue[at].kind->takes_away ||
			 inbox->queue[at].kind->handle == handle_edit_remove;
	return route_of(engine, &inbox->queue[0], urgent);
}

bool inbox_has_change(struct engine *engine)
{
	struct inbox *inbox = engine->inbox;

	/* Whoever has pressed Ctrl-C or timed out takes it that nothing will happen. */
	for (size_t at = inbox->queued; at--;)
		if (!engine->clients->is_waiting(engine->clients, inbox->queue[at].ticket))
			json_decref(dequeue(engine, at).body);
	engine->changes_wait_for_store = inbox->queued && route_of_first(engine) == ROUTE_NOT_YET;
	/* Just after start-up there is no role yet, and the first sweep is worth waiting for. */
	if (engine->phase == PHASE_IDLE && !engine_is_discovering(engine) &&
	    !engine_round_is_open(engine))
		return inbox->queued && !engine->changes_wait_for_store;
	give_up_waiting(engine, engine_now(engine));
	return false;
}

void inbox_run_change(struct engine *engine)
{
	enum route route = route_of_first(engine);
	struct envelope envelope;

	/* The role has changed since inbox_has_change(). */
	if (route == ROUTE_NOT_YET)
		return;
	envelope = dequeue(engine, 0);
	if (route == ROUTE_HERE) {
		run_change(engine, envelope, route_handle_here);
		return;
	}
	pass_on(engine, &envelope);
	json_decref(envelope.body);
}

void inbox_collect_forwarded(struct engine *engine)
{
	struct envelope returned;

	while (forward_collect(engine, &returned)) {
		dispatch(engine, &returned);
		json_decref(returned.body);
	}
}

void inbox_tick(struct engine *engine, int64_t now)
{
	refusals_tick(&engine->inbox->refusals, engine->log, now);
}

int inbox_create(struct engine *engine)
{
	engine->inbox = calloc(1, sizeof(*engine->inbox));
	return engine->inbox ? 0 : -ENOMEM;
}

void inbox_destroy(struct engine *engine)
{
	struct inbox *inbox = engine->inbox;

	if (!inbox)
		return;
	if (inbox->has_current) {
		json_decref(inbox->request.round.more_result);
		inbox->request.on_record = true;
		finish_current(
			engine,
			request_fail(
				&inbox->request, ERROR_UNCONFIRMED,
				"the change has not been read back, as OpenSM is shutting down"));
	}
	while (inbox->queued)
		refuse_queued(engine, 0, ERROR_SHUTTING_DOWN,
			      "nothing was changed, as OpenSM is shutting down", "");
	refusals_flush(&inbox->refusals, engine->log);
	free(inbox);
	engine->inbox = NULL;
}
