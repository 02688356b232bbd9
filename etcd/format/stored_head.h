/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A head as etcd holds it. Its key has a small record, {"version", "mark", "generation", "state",
 * "in_force", "previous"}, that names blobs: head_to_json() for "state", and two trees' roots.
 */
#ifndef IBTENANT_ETCD_FORMAT_STORED_HEAD_H
#define IBTENANT_ETCD_FORMAT_STORED_HEAD_H

#include "etcd/format/tree.h"
#include "policy/head.h"

enum {
	TREE_IN_FORCE,
	TREE_PREVIOUS,
	TREE_COUNT
};

/* All 0 for an empty store. */
struct stored_head {
	json_t *record; /* the key's bytes */
	char state[BLOB_NAME_SIZE];
	struct tree trees[TREE_COUNT];
	struct head head;
};

static inline struct known_trees stored_head_trees(const struct stored_head *stored)
{
	return (struct known_trees){ stored->trees, TREE_COUNT };
}

/* Takes `head`, and leaves it empty. Adds to `fresh` the blobs that `known` lacks. */
void stored_head_build(struct stored_head *stored, struct head *head,
		       const struct stored_head *known, json_t *fresh);
/* Returns as tree_read(), or -ENOTSUP for a later release's format. Clear `stored` either way. */
int stored_head_read(struct stored_head *stored, json_t *record, const struct stored_head *known,
		     struct fetcher *fetcher);
/* The JSON object in the blob of that name, which may be NULL. Returns as tree_read(). */
int stored_state_read(const char *blob, struct fetcher *fetcher, json_t **state);
void stored_head_clear(struct stored_head *stored);

#endif
