/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of bundle/ share about sources, and how others get at a source's parse. */
#ifndef IBTENANT_POLICY_SOURCE_H
#define IBTENANT_POLICY_SOURCE_H

#include <time.h>

#include "policy/bundle.h"

/* What a file looked like when it was read. All zero where that proves nothing. */
struct file_stamp {
	uint64_t device;
	uint64_t inode;
	struct timespec modified;
	struct timespec changed;
};

struct bundle_entry {
	const struct source *source;
	struct file_stamp stamp;
};

struct bundle_entries ARRAY_OF(struct bundle_entry);

/* Copies the name and the text. NULL when out of memory. */
const struct source *source_new(const char *name, const char *text, size_t size);
const struct source *source_ref(const struct source *source);
/* The source's parse, made on first use and owned by the source. NULL when out of memory. */
const struct syntax *source_syntax(const struct source *source);

/*
 * Makes a bundle of `entries` (in any order, each name once). It takes the
 * references and frees the array, also when it returns NULL for want of memory.
 */
struct bundle *bundle_from_entries(struct bundle_entries *entries);
/* Adds an entry, taking the reference. A NULL source marks the array as failed. */
void entries_add(struct bundle_entries *entries, struct bundle_entry entry);
void entries_add_generated(struct bundle_entries *entries, const struct bundle *bundle);
void entries_free(struct bundle_entries *entries);

/* NULL if there is no such name or no bundle. */
const struct bundle_entry *bundle_find_entry(const struct bundle *bundle, const char *name);

#endif
