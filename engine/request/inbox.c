/* SPDX-License-Identifier: BSD-2-Clause */
/* The control socket's requests, from their arrival to their reply. */
#include "engine/request/inbox.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "engine/core/features.h"
#include "engine/request/refusals.h"
#include "engine/request/request.h"
#include "engine/service/socket.h"
#include "engine/sweep.h"

#define DEFAULT_WAIT (120 * SECOND)
/* Once duplicate GUIDs are known, discovery will not end by itself. */
#define WAIT_ON_DUPLICATES SECOND
#define SWEEP_GIVES_WAY_FOR (2 * SECOND)
#define MAX_WAITING CONTROL_MAX_CLIENTS

struct waiting {
	uint64_t ticket;
	const struct request_kind *kind;
	json_t *body;
	struct control_peer peer;
	int64_t since;
	int64_t patience;
};

/* A change that is in force, and whose reply waits for what a feature has yet to write. */
struct held_reply {
	uint64_t ticket;
	int64_t until;
	struct request request; /* without its body and peer */
	uint64_t generation;
	char files_digest[DIGEST_TEXT_SIZE];
};

struct inbox {
	struct socket_keeper *socket;
	struct refusals refusals;
	bool stopping;
	struct waiting queue[MAX_WAITING];
	size_t queued;
	uint64_t dequeued;
	struct buf held; /* struct held_reply */
	pthread_cond_t progress;
};

static void reply(struct inbox *inbox, uint64_t ticket, enum verdict verdict,
		  struct request *request)
{
	control_reply(socket_server(inbox->socket), ticket, (int)verdict, &request->diags,
		      request->result);
	diags_free(&request->diags);
}

static bool is_refusal(const struct request_kind *kind, enum verdict verdict,
		       const struct request *request)
{
	if (!kind || verdict == VERDICT_FINE || request->result || request->on_record)
		return false;
	return request->denied || kind->effect != ONLY_ASKS;
}

/* Every request ends here unless its reply is held, so that no refusal goes unrecorded. */
static void answer(struct plugin *plugin, const struct waiting *entry, enum verdict verdict,
		   struct request *request)
{
	struct buf problem = { 0 };

	if (is_refusal(entry->kind, verdict, request))
		refusals_note(&plugin->inbox->refusals, plugin->log, &entry->peer,
			      entry->kind->name, diags_first_error(&request->diags, &problem),
			      json_member_text(entry->body, "reason", NULL));
	buf_free(&problem);
	reply(plugin->inbox, entry->ticket, verdict, request);
}

static void finish_held(struct plugin *plugin, struct held_reply *held, const char *why_early)
{
	conclude_late(plugin, &held->request, held->files_digest);
	if (why_early)
		request_fail(&held->request, VERDICT_FINDING,
			     "the change is in force, but not every QoS table is written yet: %s",
			     why_early);
	reply(plugin->inbox, held->ticket,
	      held->request.diags.errors ? VERDICT_FINDING : VERDICT_FINE, &held->request);
}

void inbox_release_held(struct plugin *plugin, int64_t now)
{
	struct inbox *inbox = plugin->inbox;
	struct held_reply *held = BUF_ITEMS(&inbox->held, struct held_reply);
	size_t kept = 0;

	for (size_t i = 0; i < BUF_COUNT(&inbox->held, struct held_reply); i++) {
		if (inbox->stopping || osm_exit_flag)
			finish_held(plugin, &held[i], "OpenSM is shutting down");
		else if (!features_unfinished(plugin, held[i].generation, &held[i].request.diags))
			finish_held(plugin, &held[i], NULL);
		else if (now >= held[i].until)
			finish_held(
				plugin, &held[i],
				"the plugin goes on, and `ibtenant status` shows when it is done");
		else
			held[kept++] = held[i];
	}
	buf_truncate(&inbox->held, kept * sizeof(*held));
}

static void run(struct plugin *plugin, const struct waiting *entry)
{
	struct request request = {
		.body = entry->body,
		.peer = &entry->peer,
		.began = clock_monotonic(),
		.generation = plugin->state.generation,
	};
	enum verdict verdict = entry->kind->handle(plugin, &request);
	struct held_reply held = { entry->ticket, entry->since + entry->patience, request,
				   plugin->state.generation, "" };
	struct inbox *inbox = plugin->inbox;

	if (verdict != VERDICT_FINE || entry->kind->effect != CHANGES_BETWEEN_SWEEPS ||
	    !features_unfinished(plugin, held.generation, NULL)) {
		answer(plugin, entry, verdict, &request);
		return;
	}
	memcpy(held.files_digest, plugin->policy->bundle->files_digest, sizeof(held.files_digest));
	buf_add(&inbox->held, &held, sizeof(held));
	if (inbox->held.failed)
		finish_held(plugin, &held, "there is no memory to wait for them");
	inbox->held.failed = false;
}

static void refuse(struct plugin *plugin, const struct waiting *entry, enum verdict verdict,
		   const char *why, const char *detail)
{
	struct request request = { 0 };

	answer(plugin, entry, request_fail(&request, verdict, "%s%s", why, detail), &request);
}

static void take_in(struct plugin *plugin, uint64_t ticket, const struct control_peer *peer,
		    json_t *body)
{
	struct inbox *inbox = plugin->inbox;
	struct request request = { .body = body, .peer = peer };
	struct waiting entry = {
		.ticket = ticket,
		.kind = request_kind_of(body),
		.body = body,
		.peer = *peer,
		.since = clock_monotonic(),
		.patience = request_duration(body, "timeout", DEFAULT_WAIT),
	};

	if (!entry.kind) {
		refuse(plugin, &entry, VERDICT_TROUBLE,
		       "the plugin knows no such command: ", json_member_text(body, "command", ""));
	} else if (!require_right(&request, entry.kind)) {
		answer(plugin, &entry, VERDICT_TROUBLE, &request);
	} else if (entry.kind->effect != CHANGES_BETWEEN_SWEEPS) {
		run(plugin, &entry);
	} else if (entry.patience < 0) {
		refuse(plugin, &entry, VERDICT_TROUBLE, "the timeout is out of range", "");
	} else if (inbox->queued == MAX_WAITING) {
		refuse(plugin, &entry, VERDICT_TROUBLE, "too many changes are waiting; try again",
		       "");
	} else {
		json_incref(body);
		inbox->queue[inbox->queued++] = entry;
	}
}

static void on_request(void *context, uint64_t ticket, const struct control_peer *peer,
		       json_t *body)
{
	struct plugin *plugin = context;

	plugin_lock(plugin);
	/* By now, the client may have given up waiting for the worker or for the lock. */
	if (!body)
		refusals_note(&plugin->inbox->refusals, plugin->log, peer, NULL,
			      "permission denied", NULL);
	else if (control_is_waiting(inbox_server(plugin), ticket))
		take_in(plugin, ticket, peer, body);
	plugin_unlock(plugin);
}

static void dequeue(struct inbox *inbox, size_t at)
{
	json_decref(inbox->queue[at].body);
	inbox->queued--;
	memmove(inbox->queue + at, inbox->queue + at + 1,
		(inbox->queued - at) * sizeof(inbox->queue[0]));
	inbox->dequeued++;
	pthread_cond_signal(&inbox->progress);
}

static bool may_run_changes(const struct plugin *plugin)
{
	/* Just after start-up there is no role yet, and the first sweep is worth waiting for. */
	return plugin->phase == PHASE_IDLE && strcmp(plugin_role(plugin), "discovering") != 0;
}

static void give_up_waiting(struct plugin *plugin, int64_t now)
{
	const struct alarm *duplicate = alarm_find(plugin, "duplicate_guid");
	struct inbox *inbox = plugin->inbox;

	for (size_t at = inbox->queued; at--;) {
		const struct waiting *entry = &inbox->queue[at];

		if (duplicate && now - entry->since >= WAIT_ON_DUPLICATES)
			refuse(plugin, entry, VERDICT_FINDING,
			       "nothing was changed, as OpenSM cannot finish discovery: ",
			       duplicate->message);
		else if (now - entry->since >= entry->patience)
			refuse(plugin, entry, VERDICT_FINDING,
			       "nothing was changed, as OpenSM did not finish its sweep in time",
			       "");
		else
			continue;
		dequeue(inbox, at);
	}
}

/* Whoever has pressed Ctrl-C or timed out takes it that nothing will happen. */
static void drop_withdrawn(struct plugin *plugin)
{
	struct inbox *inbox = plugin->inbox;

	for (size_t at = inbox->queued; at--;)
		if (!control_is_waiting(inbox_server(plugin), inbox->queue[at].ticket))
			dequeue(inbox, at);
}

void inbox_tick(struct plugin *plugin, int64_t now)
{
	socket_tick(plugin->inbox->socket, now);
	refusals_tick(&plugin->inbox->refusals, plugin->log, now);
}

bool inbox_run_change(struct plugin *plugin)
{
	struct inbox *inbox = plugin->inbox;

	drop_withdrawn(plugin);
	if (!inbox->queued || !may_run_changes(plugin)) {
		give_up_waiting(plugin, clock_monotonic());
		return false;
	}
	sweep_tick(plugin, clock_monotonic());
	run(plugin, &inbox->queue[0]);
	dequeue(inbox, 0);
	return true;
}

struct control_server *inbox_server(const struct plugin *plugin)
{
	return socket_server(plugin->inbox->socket);
}

void inbox_stop_listening(struct plugin *plugin)
{
	socket_close(plugin->inbox->socket);
	plugin->inbox->socket = NULL;
}

int inbox_create(struct plugin *plugin)
{
	plugin->inbox = calloc(1, sizeof(*plugin->inbox));
	if (!plugin->inbox)
		return -ENOMEM;
	pthread_cond_init(&plugin->inbox->progress, NULL);
	return socket_open(plugin, on_request, &plugin->inbox->socket);
}

void inbox_destroy(struct plugin *plugin)
{
	struct inbox *inbox = plugin->inbox;

	if (!inbox)
		return;
	inbox->stopping = true;
	while (inbox->queued) {
		refuse(plugin, &inbox->queue[0], VERDICT_TROUBLE,
		       "nothing was changed, as OpenSM is shutting down", "");
		dequeue(inbox, 0);
	}
	inbox_release_held(plugin, clock_monotonic());
	buf_free(&inbox->held);
	socket_close(inbox->socket);
	refusals_flush(&inbox->refusals, plugin->log);
	pthread_cond_destroy(&inbox->progress);
	free(inbox);
	plugin->inbox = NULL;
}

size_t inbox_waiting(const struct plugin *plugin)
{
	return plugin->inbox->queued;
}

bool inbox_has_waiting_apply(const struct plugin *plugin)
{
	for (size_t i = 0; i < plugin->inbox->queued; i++)
		if (plugin->inbox->queue[i].kind->handle == handle_apply)
			return plugin->state.in_force;
	return false;
}

bool inbox_holds_trial(const struct plugin *plugin)
{
	const struct buf *held = &plugin->inbox->held;

	for (size_t i = 0; i < BUF_COUNT(held, struct held_reply); i++)
		if (BUF_ITEMS(held, struct held_reply)[i].request.trial)
			return true;
	return false;
}

void inbox_let_requests_run(struct plugin *plugin)
{
	struct inbox *inbox = plugin->inbox;
	uint64_t last = inbox->dequeued + inbox->queued;
	struct timespec deadline = clock_timespec(clock_monotonic() + SWEEP_GIVES_WAY_FOR);

	while (plugin->master && inbox->dequeued < last && !osm_exit_flag)
		if (pthread_cond_clockwait(&inbox->progress, &plugin->lock, CLOCK_MONOTONIC,
					   &deadline) == ETIMEDOUT)
			break;
}
