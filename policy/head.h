/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The head is the one record of a shared store: all that the managers of a fabric must agree on.
 * It is only ever replaced whole, by compare-and-swap on its mark.
 */
#ifndef IBTENANT_POLICY_HEAD_H
#define IBTENANT_POLICY_HEAD_H

#include "policy/store.h"

#define HEAD_MASTERS 8

struct head {
	struct head_mark mark; /* all 0 if the store is empty */
	uint64_t epoch_began;  /* the sequence at which mark.epoch was claimed */
	/* The last head of each other master in this history, the latest first; then all 0. */
	struct head_mark earlier[HEAD_MASTERS];
	bool vouched;      /* an operator's `apply` founded this history, in place of another */
	int64_t time_left; /* on the timer when this was written, whatever the clocks say */
	json_t *origin;    /* who asked for this generation, and why; may be NULL */
	struct stored_state state; /* only the members that shared_members_assign() takes */
};

/*
 * Replaces the generation, the policies, the timer, the doubt and the notes on ports, and leaves
 * what is each manager's own. Returns 0, or -ENOMEM with `to` as it was.
 */
int shared_members_assign(struct stored_state *to, const struct stored_state *from);
/* The same with no copy, so it cannot fail: the two exchange their notes. */
void shared_members_take(struct stored_state *to, struct stored_state *from);
bool shared_members_equal(const struct stored_state *a, const struct stored_state *b);

/* Whether `next` is the same master's, and only has fewer ports in mid-change than `head`. */
bool head_is_settled_by(const struct head *head, const struct head *next);

/* Names both policies by their digests alone. NULL when out of memory. */
json_t *head_to_json(const struct head *head);
/*
 * The reverse. It takes references to the bundles, which may be NULL and must be those named.
 * Returns 0, -ENOTSUP for a later release's format, -EBADMSG or -ENOMEM.
 */
int head_from_json(const json_t *object, struct bundle *in_force, struct bundle *previous,
		   struct head *head);
/* Returns 0 or -ENOMEM. After either of these two, clear the head whatever they return. */
int head_copy(const struct head *head, struct head *copy);
void head_clear(struct head *head);

#endif
