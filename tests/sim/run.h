/* SPDX-License-Identifier: BSD-2-Clause */
/* What makes a run repeatable: its random numbers, its time and its trace. There is one run. */
#ifndef IBTENANT_TESTS_SIM_RUN_H
#define IBTENANT_TESTS_SIM_RUN_H

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/clock.h"
#include "lib/base/util.h"

struct run {
	uint64_t random;
	int64_t now;     /* monotonic */
	uint64_t digest; /* of every line of the trace, printed or not */
	bool prints_trace;
	char finding[1024]; /* the first one, or "" */
};

extern struct run run;

void run_begin(uint64_t seed);

/* A number from 0 to `limit` - 1. Never draw twice in one expression, as C leaves the order open.
 */
int draw(int limit);
bool chance(int percent);
#define draw_from(array) ((array)[draw(ARRAY_SIZE(array))])

void trace(const char *format, ...) PRINTF_LIKE(1, 2);
/* A promise is broken. */
void report(const char *finding, const char *format, ...) PRINTF_LIKE(2, 3);

/* Counts across runs. Both strings must last. */
void tally(const char *group, const char *name);
void tallies_print(void);

/* Ends the program if the simulation's own machinery has failed. */
_Noreturn void give_up(const char *what);

static inline void must(bool condition, const char *what)
{
	if (!condition)
		give_up(what);
}

#endif
