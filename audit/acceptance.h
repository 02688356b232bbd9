/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the record that gave a generation's number its present meaning.
 *
 * Numbers only rise in a log, with one exception. A master that is cut off from the shared store
 * numbers on by itself. When it follows the store again, the first policy after an "epoch" record
 * may have a number that it has used already, and from there on the later meaning counts.
 */
#ifndef IBTENANT_AUDIT_ACCEPTANCE_H
#define IBTENANT_AUDIT_ACCEPTANCE_H

#include "audit/epoch.h"

struct acceptance {
	uint64_t seq; /* 0 if the log has none from a time with a shared store */
	int64_t time;
	size_t first_file; /* the position of a file from which its policy can be rebuilt */
	struct epoch epoch;
	struct generation_id id;
	bool followed;
	bool withdrawn; /* the log has since gone back below this number */
};

/* It checks nothing, and reads only the files that can matter. Returns 0 or -errno. */
int acceptance_find(const char *state_dir, uint64_t generation, struct acceptance *acceptance);

#endif
