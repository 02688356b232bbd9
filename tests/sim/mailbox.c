/* SPDX-License-Identifier: BSD-2-Clause */
/* A request is carried out at most once, and its reply may be lost. */
#include "tests/sim/mailbox.h"

#include <stdlib.h>

#include "tests/sim/cluster.h"
#include "tests/sim/manager.h"
#include "tests/sim/run.h"

struct letter {
	struct call call;      /* first, so that it leads to the letter */
	struct server *sender; /* NULL once that waits for no reply */
	struct server *taker;  /* NULL until it has been begun */
	uint64_t ticket;
	struct control_peer principal;
	json_t *body;
	int64_t due;
	bool reply_is_lost;
};

static struct ARRAY_OF(struct letter *) letters;

static void end_call(struct call *call)
{
	struct letter *letter = (struct letter *)call;

	letter->due = cluster_arrival();
	letter->reply_is_lost = call->dropped || letter->taker->process.crashed ||
				!cluster_reaches(letter->taker) || chance(cluster.failures);
	TELL(served, letter->taker, &letter->principal, call);
}

void mailbox_forward(struct shared_store *store, uint64_t ticket,
		     const struct control_peer *principal, json_t *body)
{
	struct letter *letter = malloc(sizeof(*letter));

	must(letter && array_add(&letters, letter), "allocate");
	*letter = (struct letter){ .call.ended = end_call,
				   .sender = cluster_server_of(store),
				   .ticket = ticket,
				   .principal = *principal,
				   .body = json_deep_copy(body),
				   .due = cluster_arrival() };
	letter->principal.via[0] = 'm';
	letter->principal.via[1] = (char)('0' + letter->sender->index);
	TELL(passed_on, letter->sender, principal);
	trace("  m%d passes %s on", letter->sender->index, json_member_text(body, "command", ""));
}

static bool is_with_taker(const struct letter *letter)
{
	return letter->taker && !letter->call.answered && !letter->call.dropped;
}

static void stop_waiting(struct letter *letter)
{
	letter->sender = NULL;
	letter->call.withdrawn = true;
}

void mailbox_withdraw(struct shared_store *store, uint64_t ticket)
{
	array_for_each(letter, &letters)
		if ((*letter)->sender == cluster_server_of(store) && (*letter)->ticket == ticket)
			stop_waiting(*letter);
}

void mailbox_drop_sender(const struct server *server)
{
	array_for_each(letter, &letters)
		if ((*letter)->sender == server)
			stop_waiting(*letter);
}

/* Returns false while the sender has to wait. */
static bool find_fate(const struct letter *letter, enum delivery *delivery)
{
	*delivery = letter->taker || chance(50) ? MAYBE_DELIVERED : NOT_DELIVERED;
	if (cluster_is_missed_by(letter->sender))
		return true;
	if (!letter->taker || run.now < letter->due || !cluster_reaches(letter->sender))
		return false;
	if (is_with_taker(letter))
		return !cluster_lists_as_alive(letter->taker);
	if (!letter->reply_is_lost)
		*delivery = ANSWERED;
	return true;
}

static void take(struct letter *letter, struct shared_reply *reply)
{
	static const char *const fates[] = { "answered", "not delivered", "maybe delivered" };

	tally("passed on", fates[reply->delivery]);
	reply->ticket = letter->ticket;
	if (reply->delivery == ANSWERED) {
		cluster_catch_up(letter->sender);
		reply->error = letter->call.error;
		reply->result = json_incref(letter->call.result);
		if (letter->call.message[0])
			diag_error(&reply->diags, NOWHERE, "%s", letter->call.message);
	} else {
		diag_error(&reply->diags, NOWHERE, "the master's reply is lost");
	}
	/* Nobody can tell the taker that the sender has given up. */
	letter->sender = NULL;
}

bool mailbox_take_reply(struct shared_store *store, struct shared_reply *reply)
{
	array_for_each(letter, &letters) {
		if ((*letter)->sender != cluster_server_of(store) ||
		    !find_fate(*letter, &reply->delivery))
			continue;
		take(*letter, reply);
		return true;
	}
	return false;
}

/* Returns whether it did. */
static bool free_if_done(struct letter *letter)
{
	if (letter->sender || is_with_taker(letter))
		return false;
	json_decref(letter->call.result);
	json_decref(letter->body);
	free(letter);
	return true;
}

void mailbox_turn(struct server *server)
{
	array_keep_if(letter, &letters, !free_if_done(*letter));
	/* A request may add to the list. */
	for (size_t i = 0, count = letters.count; i < count; i++) {
		struct letter *letter = letters.items[i];

		if (letter->taker || !letter->sender || run.now < letter->due ||
		    !is_awake(server) || !cluster_reaches(server) ||
		    !cluster_lists_as_serving(server))
			continue;
		letter->taker = server;
		manager_submit(server, &letter->call, &letter->principal,
			       json_incref(letter->body));
	}
}

bool mailbox_is_empty(void)
{
	return !letters.count;
}

void mailbox_reset(void)
{
	array_keep_if(letter, &letters, !free_if_done(*letter));
	must(!letters.count, "end all requests");
	array_free(&letters);
}
