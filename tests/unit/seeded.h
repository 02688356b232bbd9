/* SPDX-License-Identifier: BSD-2-Clause */
/* Random numbers that are the same on every run and with every C library. */
#ifndef IBTENANT_TESTS_UNIT_SEEDED_H
#define IBTENANT_TESTS_UNIT_SEEDED_H

#include <stdint.h>

/* From 0 to `limit` - 1. `state` starts as the seed. */
static inline unsigned int below(uint64_t *state, unsigned int limit)
{
	*state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (unsigned int)(*state >> 33) % limit;
}

#endif
