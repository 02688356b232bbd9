/* SPDX-License-Identifier: BSD-2-Clause */
/* The simulation's command line. See README.md. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "lib/base/text.h"
#include "tests/sim/run.h"
#include "tests/sim/simulation.h"

static int usage(const char *program)
{
	(void)fprintf(stderr,
		      "usage: %s [--seed N] [--seeds COUNT] [--steps M] [--only EPISODE] [--store] "
		      "[--trace]\n",
		      program);
	return 2;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seed", required_argument, NULL, 's' },
		{ "seeds", required_argument, NULL, 'n' },
		{ "steps", required_argument, NULL, 'm' },
		{ "only", required_argument, NULL, 'o' },
		{ "store", no_argument, NULL, 'e' },
		{ "trace", no_argument, NULL, 't' },
		{ 0 },
	};
	uint64_t first = 1, seeds = 1, steps = 1000, digest = 0;
	const char *only = NULL;
	long taken = 0, findings = 0;
	bool with_store = false;
	double seconds;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		uint64_t *number = option == 's' ? &first : option == 'n' ? &seeds : &steps;

		if (option == 't')
			run.prints_trace = true;
		else if (option == 'e')
			with_store = true;
		else if (option == 'o' && episode_exists(optarg))
			only = optarg;
		else if (option == 'o' || option == '?' || !parse_u64(optarg, number))
			return usage(argv[0]);
	}
	if (optind < argc)
		return usage(argv[0]);
	for (uint64_t seed = first; seed - first < seeds; seed++) {
		long last = simulate(seed, (long)steps, only, with_store);

		taken += last;
		digest = digest * 31 + run.digest;
		findings += run.finding[0] != '\0';
		if (run.finding[0])
			printf("seed %" PRIu64 ", step %ld: %s\n", seed, last, run.finding);
		(void)fflush(stdout);
	}
	tallies_print();
	seconds = (double)clock() / CLOCKS_PER_SEC;
	printf("%ld steps, %ld findings, %.0f steps per CPU second, digest %016" PRIx64 "\n", taken,
	       findings, (double)taken / seconds, digest);
	return findings ? 1 : 0;
}
