/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A bundle as blobs, each named "SHA256-SIZE" after its content. The operator's files and the
 * generated sources each have a root, which lists pages, which list sources:
 *
 *   root  "BLOB \0" for each page
 *   page  "BLOB NAME\0" for each source, by name
 *
 * A page ends at a name that hashes to a multiple of 64, so adding a source changes one page and
 * its root, however many sources there are.
 *
 * A set of blobs is a JSON object of their bytes by name, with null for bytes that are not at hand.
 * What returns int returns 0, -EBADMSG for damage, or what the fetcher has returned.
 */
#ifndef IBTENANT_ETCD_FORMAT_TREE_H
#define IBTENANT_ETCD_FORMAT_TREE_H

#include "policy/bundle.h"

#define BLOB_NAME_SIZE 80

struct fetcher {
	/* Fills in the nulls of `blobs`. Returns 0, -ENOENT if one is missing, or -EIO. */
	int (*fetch)(struct fetcher *fetcher, json_t *blobs);
};

/* All NULL for no bundle. */
struct tree {
	struct bundle *bundle;
	json_t *roots; /* the names of the two */
	json_t *lists; /* the roots and the pages, as a set of blobs */
};

/* The trees whose blobs need be neither read nor written. */
struct known_trees {
	const struct tree *trees;
	size_t count;
};

void blob_name(char name[BLOB_NAME_SIZE], const char *data, size_t size);
/* The size that a name ending in "-SIZE" states, or -1. */
int64_t blob_size(const char *name);
/* Fetches, and verifies names and digests. */
int blobs_fetch(struct fetcher *fetcher, json_t *blobs);

/* Adds to `fresh`, unless that is NULL, the blobs that no known tree has. */
void tree_build(struct tree *tree, struct bundle *bundle, struct known_trees known, json_t *fresh);
/* `roots` may leave out the second. Unchanged sources are shared with the known trees. */
int tree_read(struct tree *tree, const json_t *roots, struct known_trees known,
	      struct fetcher *fetcher);
/* Adds to `needed` all that `root` leads to. It fetches no source, and no list twice. */
int tree_mark(const char *root, struct fetcher *fetcher, json_t *needed);

struct tree tree_copy(const struct tree *tree);
void tree_clear(struct tree *tree);

#endif
