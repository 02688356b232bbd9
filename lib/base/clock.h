/* SPDX-License-Identifier: BSD-2-Clause */
/* Times and durations, all in microseconds. Wall times count from the epoch, in UTC. */
#ifndef IBTENANT_LIB_BASE_CLOCK_H
#define IBTENANT_LIB_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MILLISECOND INT64_C(1000)
#define SECOND INT64_C(1000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

int64_t clock_wall(void);
int64_t clock_monotonic(void);

/* For a time or duration that is not negative. */
static inline struct timespec clock_timespec(int64_t microseconds)
{
	return (struct timespec){ microseconds / SECOND, microseconds % SECOND * 1000 };
}

#define TIME_TEXT_SIZE 28
/* Writes "2026-01-31T12:00:00.000000Z". Returns `out`. */
char *time_format(char out[TIME_TEXT_SIZE], int64_t time);
/* RFC 3339, with any fraction and offset, or a plain date, which means its first instant in UTC. */
bool time_parse(const char *text, int64_t *time);

/* "500ms", "60s", "5m", "2h", "7d", "1h30m", or a bare number of seconds. */
bool duration_parse(const char *text, int64_t *duration);
#define DURATION_TEXT_SIZE 32
/* The two largest units, as in "3h12m". Returns `out`. */
char *duration_format(char out[DURATION_TEXT_SIZE], int64_t duration);

#endif
