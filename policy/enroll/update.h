/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Brings an inventory up to date with a fabric. Only GUIDs and cables decide: a new card on the pin
 * of one that is gone takes its place, and any other new card becomes part of a new host, whatever
 * its description claims. Nothing is ever removed.
 */
#ifndef IBTENANT_POLICY_ENROLL_UPDATE_H
#define IBTENANT_POLICY_ENROLL_UPDATE_H

#include "policy/enroll/enroll.h"

enum amendment_kind {
	AMEND_CARD,   /* a port's GUID */
	AMEND_SWITCH, /* a switch's GUID */
	AMEND_PIN,    /* a port's `at` */
};

/* One value to replace, in the section that has `guid`. */
struct amendment {
	enum amendment_kind kind;
	const char *subject; /* "gpu01:mlx5_0" or "leaf01" */
	uint64_t guid;
	const char *from;
	const char *to;
	const char *file;
};

struct update {
	struct enrollment added;
	struct buf amendments; /* of struct amendment */
	size_t absent;         /* ports of the inventory that the fabric lacks; they are kept */
	size_t unsettled;      /* devices left as they were, each with a warning */
	struct bundle *bundle; /* the policy's files after the update, known to compile */
};

/*
 * `repin` accepts that known cards have been recabled. Returns 0, or -1 with errors in `diags`.
 * The update must be freed either way.
 */
int update_plan(struct update *update, const struct policy *policy, const struct fabric *fabric,
		bool repin, struct diags *diags);
void update_free(struct update *update);

/* Private to update_plan(): the policy's files with the update made in place. NULL on an error. */
struct bundle *update_rewrite(const struct update *update, struct diags *diags);
/* Appends a unified diff of two versions of a file, whose lines were only changed or appended. */
void update_diff(const char *path, const char *before, const char *after, struct buf *out);

#endif
