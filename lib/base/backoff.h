/* SPDX-License-Identifier: BSD-2-Clause */
/* When to try again: the pause doubles with each failure in a row. Start from { 0 }. */
#ifndef IBTENANT_LIB_BASE_BACKOFF_H
#define IBTENANT_LIB_BASE_BACKOFF_H

#include <stdbool.h>
#include <stdint.h>

struct backoff {
	int64_t due; /* 0 while no retry is planned */
	int64_t pause;
};

/* Plans a retry after `first` microseconds, or twice the last pause, up to `longest`. */
static inline void backoff_fail(struct backoff *backoff, int64_t now, int64_t first,
				int64_t longest)
{
	int64_t pause = backoff->pause ? 2 * backoff->pause : first;

	backoff->pause = pause < longest ? pause : longest;
	backoff->due = now + backoff->pause;
}

static inline void backoff_reset(struct backoff *backoff)
{
	*backoff = (struct backoff){ 0 };
}

static inline bool backoff_is_due(const struct backoff *backoff, int64_t now)
{
	return backoff->due && now >= backoff->due;
}

#endif
