/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the engine asks of the store that it shares with the other managers of its fabric: one head
 * with compare-and-swap, the list of managers, and a way to reach the master. No operation waits
 * but receive(), and that only for as long as it is told to.
 *
 * Safety rests on one thing: write() takes effect at most once, and only while the store's head has
 * the expected mark. All the rest may be late or lost.
 */
#ifndef IBTENANT_ENGINE_SHARED_STORE_H
#define IBTENANT_ENGINE_SHARED_STORE_H

#include "engine/core/error.h"
#include "lib/control/control.h"
#include "policy/head.h"

#define SHARED_PROBLEM_SIZE 400

enum shared_event_kind {
	/*
	 * `head` is what the store has. It is read linearizably, so it is never older than an
	 * earlier event unless the store itself went back. One comes at the start, whenever
	 * anything but a successful write() of ours has changed the head, after each failed
	 * write(), and when trouble ends. Heads in between may be left out. A list of managers
	 * comes before the first.
	 */
	SHARED_HEAD,
	/*
	 * `managers` lists what each manager has announced last, ourselves too. Each has "alive"
	 * added, which is false once it has ended, or has not announced for a few seconds.
	 */
	SHARED_MANAGERS,
	/* The store cannot be reached or read, until the next SHARED_HEAD. */
	SHARED_TROUBLE,
	/* Exactly one of these three follows each write(), within about ten seconds. */
	SHARED_WRITTEN,
	SHARED_OVERTAKEN, /* the head had another mark, so nothing was written */
	SHARED_FAILED,    /* it may have been written, and may yet be */
};

/* The receiver owns what it holds. */
struct shared_event {
	enum shared_event_kind kind;
	struct head head;
	json_t *managers;
	char problem[SHARED_PROBLEM_SIZE]; /* of TROUBLE and FAILED: the place and the cause */
};

enum delivery {
	ANSWERED,
	NOT_DELIVERED, /* no master has begun it, and none will */
	MAYBE_DELIVERED,
};

/* The receiver owns what it holds. Unless it was ANSWERED, `diags` says why not. */
struct shared_reply {
	uint64_t ticket;
	enum delivery delivery;
	enum request_error error;
	struct diags diags;
	json_t *result;
};

struct shared_store {
	const struct shared_class *class;
};

struct shared_class {
	/* Takes the next event. With `patience`, waits for one for up to that long. */
	bool (*receive)(struct shared_store *store, int64_t patience, struct shared_event *event);
	/* One at a time. An `expected` of all 0 stands for an empty store. Both are borrowed. */
	void (*write)(struct shared_store *store, const struct head_mark *expected,
		      const struct head *head);

	/*
	 * Called on each change, and at least twice a second as a sign of life. It borrows an
	 * object with "guid" and "serves", and other members that the store need not know.
	 */
	void (*announce)(struct shared_store *store, json_t *manager);
	/* Takes a manager that is not alive off the list. */
	void (*forget)(struct shared_store *store, uint64_t guid);

	/*
	 * Has a manager that announces "serves" carry out the request, at most once, through its
	 * engine_submit() and with the principal's `via` set. It waits for there to be one. Exactly
	 * one reply follows, unless it is withdrawn: at once if the store is in trouble or the
	 * manager that began it is gone, and never before the head that the request has made.
	 * Tickets are the caller's. `body` is borrowed.
	 */
	void (*forward)(struct shared_store *store, uint64_t ticket,
			const struct control_peer *principal, json_t *body);
	/* The client has gone, or has waited long enough. The master's is_waiting() will say so. */
	void (*withdraw)(struct shared_store *store, uint64_t ticket);
	bool (*take_reply)(struct shared_store *store, struct shared_reply *reply);
};

#endif
