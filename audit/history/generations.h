/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds policy generations in an audit log, and the changes between them, without a replay. What is
 * read is checked, and damage there is an error in `diags`.
 */
#ifndef IBTENANT_AUDIT_HISTORY_GENERATIONS_H
#define IBTENANT_AUDIT_HISTORY_GENERATIONS_H

#include "lib/base/diag.h"

/* The times, by that log's clock, between which a generation came into force or is first told of.
 */
struct generation_start {
	size_t log;
	bool shared;    /* its number is a shared store's, and so the same for all managers */
	int64_t before; /* no record has its number yet */
	int64_t after;  /* a replay has its policy */
};

/*
 * A shared store's generation is taken from the latest epoch that has its number, and if possible
 * from the log of the manager that made it. Any other is taken from the first log.
 */
bool generation_find(const char *const *state_dirs, size_t count, uint64_t generation,
		     struct generation_start *start, struct diags *diags);
bool generation_find_latest(const char *state_dir, uint64_t *generation, struct diags *diags);

/* Leases have a limit of their own, so that they cannot crowd out what people did. */
#define MAX_LISTED_CHANGES 10000
#define MAX_LISTED_LEASE_CHANGES 20

/*
 * The changes of policy after `from` and up to `to`, or NULL with an error. These times are on the
 * common line of clocks.h, and a generation that several logs have is listed once:
 *
 *   changes [{log, seq, time, generation, cause, actor, reason}], by time; the cause is null where
 *   only a snapshot shows the new generation
 *   changes_not_listed, lease_changes_not_listed
 */
json_t *generations_list_changes(const char *const *state_dirs, size_t count, int64_t from,
				 int64_t to, struct diags *diags);

#endif
