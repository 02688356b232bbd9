/* SPDX-License-Identifier: BSD-2-Clause */
/* Where a feed stands in each of its logs, and the file that keeps that between runs. */
#ifndef IBTENANT_CLI_AUDIT_SHOW_CURSOR_H
#define IBTENANT_CLI_AUDIT_SHOW_CURSOR_H

#include "cli/audit/show/listing.h"

struct cursor {
	const struct listing *listing;
	const char *path; /* NULL if it is not kept */
	int lock;
	struct log_mark *marks; /* for each input, the last record that was passed on or over */
};

/* These return false with an error. Close the cursor whatever they return. */

/* Locks and reads the file, if there is one, and finds each of its records in one of the logs. */
bool cursor_open(struct cursor *cursor, const struct listing *listing, const char *path);
/* Finds an input's mark again. If the log no longer has it, the error says what was lost. */
bool cursor_find(struct cursor *cursor, size_t index);
bool cursor_save(const struct cursor *cursor);
void cursor_close(struct cursor *cursor);

#endif
