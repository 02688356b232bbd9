/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Brings together two policies that grew from one: that of a manager which was cut off from the
 * shared store, and the store's. Of the first one's edits, only those that take access away are
 * kept. It never granted the others, and nobody would expect them to take effect now.
 */
#ifndef IBTENANT_POLICY_MERGE_H
#define IBTENANT_POLICY_MERGE_H

#include <jansson.h>

#include "policy/policy.h"

/* What one manager has done by itself. */
struct unshared_edits {
	struct bundle *base; /* the last policy that it shared */
	struct bundle *edited;
	bool files_stay; /* its edit of the operator's files is not to be kept, whatever it does */
};

struct merge {
	struct policy *policy; /* `theirs` itself if nothing was kept */
	/* The names of generated sources, and MERGE_FILES for all of the operator's together. */
	json_t *kept;
	json_t *dropped;
};

#define MERGE_FILES "the policy files"

/* An edit is also dropped if `theirs` has changed the same source. Returns 0 or -ENOMEM. */
int merge_edits(const struct unshared_edits *edits, struct policy *theirs, bool allow_both_pkeys,
		struct merge *merge);
/* Call it whatever merge_edits() has returned. */
void merge_clear(struct merge *merge);

/*
 * A write may land without our hearing of it. A lease that it has added then belongs to the base of
 * a merge, so that ending it later counts as an edit. Both of these give NULL when out of memory.
 */

/* Adds the policy of a write to those of earlier ones, which may be NULL. */
struct bundle *merge_add_offer(const struct bundle *offered, struct bundle *next);
/* `agreed`, with as much of `offered` as `theirs` has. */
struct bundle *merge_base(const struct bundle *agreed, const struct bundle *offered,
			  const struct bundle *theirs);
/* Whether `after` differs only by leases that have ended, and hosts that were isolated. */
bool merge_only_ends(const struct bundle *before, const struct bundle *after);

#endif
