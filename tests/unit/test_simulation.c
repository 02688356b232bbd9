/* SPDX-License-Identifier: BSD-2-Clause */
/* A slice of the simulation (tests/sim/README.md). */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/sim/run.h"
#include "tests/sim/simulation.h"

/* Sixteen seeds in a row have each setting with each other. */
#define SEEDS 16
#define STEPS 400

static uint64_t digest_of(uint64_t seed, long steps)
{
	long taken = simulate(seed, steps, NULL, false);

	if (run.finding[0])
		fail_msg("seed %d, step %ld: %s", (int)seed, taken, run.finding);
	assert_int_equal(taken, steps);
	return run.digest;
}

static void no_promise_is_broken(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= SEEDS; seed++)
		digest_of(seed, STEPS);
}

static void a_seed_replays_exactly(void **state)
{
	uint64_t synchronous = digest_of(101, STEPS), resumable = digest_of(102, STEPS);
	uint64_t no_store = digest_of(99, STEPS);

	(void)state;
	assert_int_equal(digest_of(99, STEPS), no_store);
	assert_int_not_equal(synchronous, resumable);
	assert_int_equal(digest_of(102, STEPS), resumable);
	assert_int_equal(digest_of(101, STEPS), synchronous);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_promise_is_broken),
		cmocka_unit_test(a_seed_replays_exactly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
