/* SPDX-License-Identifier: BSD-2-Clause */
/* The host's clocks. */
#include "engine/core/clock.h"

#include "lib/base/clock.h"

static int64_t wall(const struct clock *clock)
{
	(void)clock;
	return clock_wall();
}

static int64_t monotonic(const struct clock *clock)
{
	(void)clock;
	return clock_monotonic();
}

const struct clock system_clock = { wall, monotonic };
