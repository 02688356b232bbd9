/* SPDX-License-Identifier: BSD-2-Clause */
/* One run, from a new site to its last step. */
#ifndef IBTENANT_TESTS_SIM_SIMULATION_H
#define IBTENANT_TESTS_SIM_SIMULATION_H

#include <stdint.h>

#include "tests/sim/episodes.h"

/*
 * Returns the number of steps taken. `run` has the digest and any finding. `only` may be NULL.
 * Without `with_store`, the seed decides whether the managers share a store.
 */
long simulate(uint64_t seed, long steps, const char *only, bool with_store);

#endif
