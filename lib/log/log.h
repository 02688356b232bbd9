/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The sealed log's writer: append-only JSON lines, hash-chained, with signed checkpoints.
 *
 * Records are queued by log_append() and become durable at log_commit(). When a commit fails (a
 * full, read-only or removed folder) the queue is kept, up to a limit, and the next commit that
 * works writes it with a "gap" record. One writer at a time holds a folder. Not thread-safe.
 */
#ifndef IBTENANT_LIB_LOG_LOG_H
#define IBTENANT_LIB_LOG_LOG_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct log;

struct log_options {
	uint64_t rotate_bytes; /* 0 for the default */
	int64_t retention;     /* microseconds for which closed files are kept; 0 for ever */
	/* Given each checkpoint as a line of text, for a copy off the host. May be NULL. */
	void (*publish_checkpoint)(void *context, const char *line);
	/* Stands in for the wall clock, so that tests can set the time. May be NULL. */
	int64_t (*clock)(void *context);
	void *context;
};

/*
 * Opens STATE/audit and recovers its tail. NULL only when out of memory: a folder that cannot be
 * written gives a log whose commits fail until it can be.
 */
struct log *log_open(const char *state_dir, const struct log_options *options);
/* Commits, writes a last checkpoint and frees. Accepts NULL. */
void log_close(struct log *log);

/* The policy generation that the records from here on carry. */
void log_set_generation(struct log *log, uint64_t generation);
/*
 * The highest generation in the log when it was opened; 0 for a new log. The count starts anew at
 * the first "policy_accepted" after an "epoch" record.
 */
uint64_t log_last_generation(const struct log *log);

/*
 * Queues a record and takes `fields`. NULL fields (a failed allocation) count as a lost record.
 * A field that is named like a member of the line's prefix is written as "event_NAME".
 */
void log_append(struct log *log, const char *type, json_t *fields);

/* Returns 0 once all that was appended is durable, or -errno. Cheap when nothing is queued. */
int log_commit(struct log *log);

/*
 * Housekeeping, to call about once a second: commits, signs a checkpoint after changes and
 * periodically when idle, starts a new file when this one is full, and applies retention.
 */
void log_tick(struct log *log);

/*
 * True after opening, after a new file was begun and after records were lost. The caller then
 * appends all that a reader needs to start from here, between log_begin_snapshot() and the next
 * commit. While it is true, a successful commit does not prove that an earlier record exists.
 */
bool log_wants_snapshot(const struct log *log);
void log_begin_snapshot(struct log *log);

/*
 * Signs a new key with the old one, and uses it from now on. `actor` (borrowed; may be NULL) goes
 * into the record. Returns 0 or -errno; -EBUSY, here as from log_commit(), means that another
 * writer holds the folder.
 */
int log_rotate_key(struct log *log, json_t *actor);

/*
 * Moves the files and the queue into a second log, for another thread to write. NULL when out of
 * memory. Until log_take_back(), `log` queues records and touches no file: log_commit() fails, and
 * log_close() only frees it.
 */
struct log *log_lend(struct log *log);
/* Takes `writer`. What it could not write stays ahead of what was queued meanwhile. */
void log_take_back(struct log *log, struct log *writer);
/*
 * The borrower's disk does not answer, which counts as a failed commit. Pass the result to
 * log_fall_behind(), which tells readers that records are waiting, and may hang on that disk too.
 */
int log_note_overdue(struct log *log);
void log_fall_behind(int lock);

/* 0, or why the last checkpoint could not be signed and published (-errno). */
int log_signing_error(const struct log *log);
/* Static text if this writer found the log cut, altered or removed, or its key lost; else NULL. */
const char *log_damage(const struct log *log);

#endif
