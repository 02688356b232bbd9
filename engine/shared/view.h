/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What this manager knows of the shared store, and what it makes of that. Only this folder uses it.
 *
 * `state.followed` names the head that our state descends from, and `state.agreed` is that head's
 * policy. Whatever else the state has is unshared, and is lost unless we commit it or have it
 * merged.
 */
#ifndef IBTENANT_ENGINE_SHARED_VIEW_H
#define IBTENANT_ENGINE_SHARED_VIEW_H

#include "engine/core/core.h"
#include "engine/shared/store.h"
#include "lib/base/backoff.h"

enum verdict {
	VERDICT_NONE,       /* no head has been read yet */
	VERDICT_TRUSTED,    /* the head is the one that we follow, or a later one */
	VERDICT_WENT_BACK,  /* the store lacks a head that we or another manager have seen */
	VERDICT_FOREIGN,    /* the head is another fabric's */
	VERDICT_UNREADABLE, /* its policy does not compile here */
};

struct shared {
	uint64_t run; /* names this run of the manager in the marks that it writes */

	bool has_head;
	struct head head;           /* the latest that we know of */
	struct policy *head_policy; /* compiled on first use */
	bool head_is_unreadable;
	json_t *managers;
	enum verdict verdict;
	bool saw_it_go_back;               /* by ourselves, and not by another manager's word */
	char trouble[SHARED_PROBLEM_SIZE]; /* why the store cannot be read, or "" */

	/* Writes. Each has a higher sequence than any before it, and those below name them. */
	bool writing;
	struct head offer;         /* the last write, while it is under way */
	struct head_mark expected; /* what it replaces */
	int64_t sent_at;           /* monotonic */
	uint64_t last_sequence;
	uint64_t demanded;  /* a request waits for this one, or a later */
	uint64_t committed; /* the last that took effect */
	uint64_t voided;    /* up to here, what was not committed has been replaced by a head */
	char refusal[SHARED_PROBLEM_SIZE]; /* why the last write failed, or "" */
	struct backoff retry;
	struct ARRAY_OF(struct policy *) unheard; /* offered since `followed`; may have landed */

	/* A claim and an operator's word are each void once engine->lapses has grown. */
	uint64_t claimed_epoch; /* in our last claim */
	uint64_t lapses_at_claim;
	bool vouched; /* an operator has said that our state is to replace the store's */
	uint64_t lapses_at_vouching;

	bool contested; /* another manager on our fabric is master too */

	bool has_own_past;       /* the state was a master's, and has never been in a store */
	bool needs_doubt;        /* the store does not account for all that has happened */
	struct head_mark logged; /* of the last `epoch` record */
};

/* Compiles the head's policy, or gives NULL. Borrowed. */
struct policy *view_head_policy(struct shared *self);
/* Takes `head`, which is the store's now. */
void view_replace_head(struct shared *self, struct head *head);
/* Sets the verdict, and notes the lapse if it shows that our state may be out of date. */
void view_judge(struct engine *engine);

bool view_is_ours(const struct engine *engine, const struct head_mark *mark);
/* Whether the store answers, and is this fabric's. */
bool view_is_current(const struct engine *engine);
/* Whether our state descends from the head. */
bool view_is_followed(const struct engine *engine);
/* Notes that our state descends from the head, and that the store has no other write of ours. */
void view_note_followed(struct engine *engine);
void view_forget_unheard(struct shared *self);
/* The store takes writes again. */
void view_forget_failure(struct shared *self);
/* Whether we have claimed the head's epoch in this run, and have had no lapse since. */
bool view_has_epoch(const struct engine *engine);
/* What a manager has announced last. NULL if it is not listed. */
const json_t *view_manager(const struct shared *self, uint64_t guid);
/* Records the head's epoch, if it is new to the log or `again`. */
void view_record_epoch(struct engine *engine, bool again);

#endif
