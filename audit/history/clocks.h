/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Puts the logs of managers that share a store on one time line, in the order of their epochs and
 * generations, although their clocks may disagree.
 *
 * A manager that hears of a generation or an epoch before the time at which its master made it has
 * a clock that is behind by at least that much. If it then takes over, its records are *placed*
 * that much later. The shift fades by a tenth of the time that passes, so that the master's own
 * clock soon counts again. Nothing is ever placed earlier: a clock that is ahead looks just like
 * news that came late, and to correct it could hide a time when nobody watched.
 */
#ifndef IBTENANT_AUDIT_HISTORY_CLOCKS_H
#define IBTENANT_AUDIT_HISTORY_CLOCKS_H

#include "audit/epoch.h"
#include "lib/base/diag.h"

/* A time that is further off is taken for a mistake, and moves nothing. */
#define MAX_CLOCK_SKEW DAY

struct clocks;

/* It skims whole logs, so that all periods agree. A single log is not read at all. */
struct clocks *clocks_compare(const char *const *state_dirs, size_t count);
/* Accepts NULL. */
void clocks_free(struct clocks *clocks);

/* Whether there are several logs, and any has been in a shared store. */
bool clocks_are_shared(const struct clocks *clocks);
/* Where a time by this log's clock lies on the common line. */
int64_t clocks_place(const struct clocks *clocks, size_t log, int64_t time);
/* A time by this log's clock that is surely placed no later than `place`. */
int64_t clocks_before(const struct clocks *clocks, size_t log, int64_t place);
/* Moves a line to its place, which is after `previous`, the place of the line before it, or 0. */
void clocks_place_line(const struct clocks *clocks, size_t log, int64_t previous,
		       struct log_line *line);
/*
 * A new master records its epoch only once the store has committed it. Gives the claim that this
 * log's master is still to record at `time` by its own clock, if there is one.
 */
bool clocks_await_claim(const struct clocks *clocks, size_t log, int64_t time, struct claim *claim);
/* Adds a note for each takeover that has moved records between these times. */
void clocks_explain(const struct clocks *clocks, int64_t from, int64_t to, struct diags *diags);

#endif
