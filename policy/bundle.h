/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A bundle is the exact bytes of a policy: its files, by name. It is what the state folder keeps
 * and the audit log records, and all that is needed to compile the policy again.
 *
 * Names that start with '@' are generated, not the operator's: leases, isolated hosts, and the
 * service levels already given to QoS classes. Bundles and sources are immutable, reference-counted
 * atomically, and share unchanged sources together with their parse, so such a file is parsed only
 * once.
 */
#ifndef IBTENANT_POLICY_BUNDLE_H
#define IBTENANT_POLICY_BUNDLE_H

#include <string.h>

#include "lib/base/diag.h"
#include "lib/base/digest.h"

struct source {
	const char *name; /* relative to the policy folder: "tenants.d/acme.conf" */
	const char *text;
	size_t size;
	char digest[DIGEST_TEXT_SIZE];
};

struct bundle {
	const struct source **sources; /* by name, bytewise */
	size_t count;
	char digest[DIGEST_TEXT_SIZE];       /* of every name and content */
	char files_digest[DIGEST_TEXT_SIZE]; /* the same without generated sources */
};

/* A file to put into a bundle; a NULL text takes it out. */
struct source_edit {
	const char *name;
	const char *text;
	size_t size;
};

static inline bool source_is_generated(const char *name)
{
	return name[0] == '@';
}

/*
 * Reads every *.conf in `folder` and its direct subfolders. Generated sources and unchanged files
 * are taken over from `previous`, which may be NULL. NULL after an error, which is in `diags`.
 */
struct bundle *bundle_read(const char *folder, const struct bundle *previous, struct diags *diags);

/* A new bundle: `base` (NULL for an empty one) with `edits` made. NULL when out of memory. */
struct bundle *bundle_edit(const struct bundle *base, const struct source_edit *edits,
			   size_t count);
/* The operator's files of one bundle with the generated sources of another. */
struct bundle *bundle_combine(const struct bundle *files, const struct bundle *generated);

const struct source *bundle_find(const struct bundle *bundle, const char *name);

/* The sources that differ, by name. Set `before`, which may be NULL, and `after`; zero the rest. */
struct bundle_diff {
	const struct bundle *before;
	const struct bundle *after;
	const struct source *old; /* NULL for one that was added */
	const struct source *new; /* NULL for one that was removed */
	size_t old_at;
	size_t new_at;
};

bool bundle_diff_next(struct bundle_diff *diff);

/* Both accept NULL. */
struct bundle *bundle_ref(struct bundle *bundle);
void bundle_unref(struct bundle *bundle);

/* In both of these, any bundle may be NULL. */
static inline void bundle_assign(struct bundle **slot, struct bundle *bundle)
{
	bundle_ref(bundle);
	bundle_unref(*slot);
	*slot = bundle;
}

static inline bool bundle_equal(const struct bundle *a, const struct bundle *b)
{
	return a == b || (a && b && !strcmp(a->digest, b->digest));
}

#endif
