/* SPDX-License-Identifier: BSD-2-Clause */
/* The engine's only source of time, so that a test can set it. See lib/base/clock.h for units. */
#ifndef IBTENANT_ENGINE_CORE_CLOCK_H
#define IBTENANT_ENGINE_CORE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

struct clock {
	int64_t (*wall)(const struct clock *clock);
	int64_t (*monotonic)(const struct clock *clock); /* never 0 */
};

extern const struct clock system_clock;

#endif
