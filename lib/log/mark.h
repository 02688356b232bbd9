/* SPDX-License-Identifier: BSD-2-Clause */
/* A record of the sealed log that can be found again, and told from any that took its place. */
#ifndef IBTENANT_LIB_LOG_MARK_H
#define IBTENANT_LIB_LOG_MARK_H

#include "lib/log/line.h"

struct log_mark {
	uint64_t seq; /* 0 for no record */
	int64_t time;
	char hash[DIGEST_TEXT_SIZE]; /* of its line */
	uint64_t file;               /* 0 if not known */
	uint64_t offset;             /* of its line in that file: only a hint */
	uint64_t end;                /* of the line after it */
};

/*
 * Looks for the record by its hash, and corrects its place. If it has expired but the log starts
 * with the record after it, that is the place. Returns 1, 0 if it is not there, or -errno.
 */
int log_mark_find(const char *state_dir, struct log_mark *mark);

/* The numbers of the log's first and last records, 0 if it has none. Returns 0 or -errno. */
int log_find_ends(const char *state_dir, uint64_t *first_seq, uint64_t *last_seq);

#endif
