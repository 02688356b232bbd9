/* SPDX-License-Identifier: BSD-2-Clause */
/* Slurm-style host lists: "gpu[01-04,07]", "r[1-2]n[1-8]:mlx5_[0-3]", "a,b[1-2]". */
#ifndef IBTENANT_LIB_BASE_HOSTLIST_H
#define IBTENANT_LIB_BASE_HOSTLIST_H

#include <jansson.h>

#include "lib/base/buf.h"

#define HOSTLIST_MAX_NAMES 262144
#define HOSTLIST_MAX_NAME_LENGTH 255

/*
 * Calls `visit` for each name, in order, and stops at its first non-zero result, which it returns.
 * The list is checked first: a malformed or oversized one visits nothing, returns -EINVAL and sets
 * `*problem` to a static text that says what is wrong and how to write it.
 */
int hostlist_expand(const char *list, int (*visit)(const char *name, void *context), void *context,
		    const char **problem);

/* Appends the shortest usual list for `names`, which it sorts. Groups are joined by `separator`. */
void hostlist_compress(const char **names, size_t count, const char *separator, struct buf *out);
/* The same with commas. Past `width` bytes, it lists the first names and counts the rest. */
void hostlist_abridge(const char **names, size_t count, size_t width, struct buf *out);
/* The same for a JSON array, in which a null is "-". A width of SIZE_MAX lists them all. */
void hostlist_of_json(const json_t *names, size_t width, struct buf *out);

#endif
