/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Questions about the past, answered from audit logs alone. The logs of several state folders, as
 * of a master and its standby, are read together: each in its own order, merged by time.
 * With a shared store, that is the time on the common line of clocks.h.
 *
 * Two of them may be copies of one log, which part where a backup was restored. A record that
 * both have is one event, and they count as one manager for as long as they are in step.
 */
#ifndef IBTENANT_AUDIT_HISTORY_HISTORY_H
#define IBTENANT_AUDIT_HISTORY_HISTORY_H

#include "audit/history/clocks.h"
#include "audit/replay/replay.h"
#include "lib/log/reader.h"

/*
 * The fabric at `time`, from the logs of these state folders read together. NULL with an error in
 * `diags` for a time before the logs begin, or where damage makes the answer unsafe. In a gap it is
 * the last state known. Like the plugin's view, it also has the policy's absent ports.
 */
struct view *history_at(const char *const *state_dirs, size_t count, int64_t time,
			struct observation *observation, struct diags *diags);

/* Records that the folder has no log, and what to do. */
void history_report_no_log(const char *state_dir, struct diags *diags);

/* A walk through the logs, in memory that does not grow with their length. */
struct history;

struct history_event {
	size_t source; /* by position in `state_dirs` */
	struct log_line line;
	/* Borrowed until the next call, like the line. NULL if damaged or not needed for replay. */
	json_t *record;
};

/*
 * Applies every record up to and including `from`, reading only the files that takes; INT64_MIN
 * stays before the first record. `state_dirs` must outlive the walk. NULL with an error in `diags`.
 */
struct history *history_open(const char *const *state_dirs, size_t count, int64_t from,
			     struct diags *diags);
/* Accepts NULL. */
void history_close(struct history *history);

/*
 * Applies the next record if its time is at most `until`. Returns 1 with it in `event`, 0 if there
 * is none, or -errno with an error in `diags`. Damage is no error: it is a gap until the next
 * snapshot, and a finding of history_reader().
 */
int history_next(struct history *history, int64_t until, struct history_event *event,
		 struct diags *diags);
/* Whether the last record applied is the same one in both. */
bool history_in_step(const struct history *history, size_t source, size_t other);
/* Whether `source` has gone on alone from the last record of `other`, a copy of the same log. */
bool history_continues(const struct history *history, size_t source, size_t other);
/* The time of the record that comes next; INT64_MAX at the end. */
int64_t history_next_time(const struct history *history);

/*
 * The source that knows best at `time`, which lies from the last record applied to before the next
 * one: the master or, in a gap, whichever was master last. To find every gap, ask after each record
 * for history_next_time() - 1, since some begin at a record and show only behind it.
 */
size_t history_observe(const struct history *history, int64_t time,
		       struct observation *observation);
struct replay *history_replay(const struct history *history, size_t source);
/* For its verdict. It is one record ahead of the replay. */
struct log_reader *history_reader(const struct history *history, size_t source);
const struct clocks *history_clocks(const struct history *history);
/* Whether the walk has read more than one file of any log. */
bool history_has_rotated(const struct history *history);
/* A source's fabric as it now stands, in the form of history_at(). NULL with an error. */
struct view *history_view(const struct history *history, size_t source, struct diags *diags);

/*
 * Ends the walk: reads on to the signatures that cover what was applied. False with an error in
 * `diags` if any of that is in doubt. Notes in `observation` if the clock later repeated `time`.
 */
bool history_finish(struct history *history, int64_t time, struct observation *observation,
		    struct diags *diags);

/* history_open(), _observe() and _finish(), refusing what history_at() refuses. */
struct history *history_open_at(const char *const *state_dirs, size_t count, int64_t time,
				size_t *source, struct observation *observation,
				struct diags *diags);

#endif
