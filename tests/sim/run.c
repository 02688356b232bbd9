/* SPDX-License-Identifier: BSD-2-Clause */
/* Random numbers, the trace and the tallies. */
#include "tests/sim/run.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/array.h"

#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

struct tally {
	const char *group;
	const char *name;
	unsigned long count;
};

struct run run;
static struct ARRAY_OF(struct tally) tallies;

void run_begin(uint64_t seed)
{
	run = (struct run){ seed, HOUR, FNV_BASIS, run.prints_trace, "" };
}

/* Knuth's linear congruential generator, of which only the high bits are good. */
int draw(int limit)
{
	run.random = run.random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (int)((run.random >> 32) * (uint64_t)limit >> 32);
}

bool chance(int percent)
{
	return draw(100) < percent;
}

void trace(const char *format, ...)
{
	char line[1024];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	run.digest = (run.digest ^ (uint64_t)run.now) * FNV_PRIME;
	for (const char *at = line; *at; at++)
		run.digest = (run.digest ^ (uint8_t)*at) * FNV_PRIME;
	if (run.prints_trace && !run.finding[0])
		printf("%9.3f %s\n", (double)(run.now - HOUR) / SECOND, line);
}

void report(const char *finding, const char *format, ...)
{
	va_list args;
	int length;

	if (run.finding[0])
		return;
	length = snprintf(run.finding, sizeof(run.finding), "%s: ", finding);
	va_start(args, format);
	(void)vsnprintf(run.finding + length, sizeof(run.finding) - (size_t)length, format, args);
	va_end(args);
}

static int compare_tallies(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;
	int order = strcmp(a->group, b->group);

	return order ? order : strcmp(a->name, b->name);
}

void tally(const char *group, const char *name)
{
	struct tally key = { group, name, 0 };
	size_t at = array_position(&tallies, &key, compare_tallies);

	if (at == tallies.count || compare_tallies(&tallies.items[at], &key))
		must(array_insert(&tallies, at, key), "allocate");
	tallies.items[at].count++;
}

void tallies_print(void)
{
	array_for_each(entry, &tallies)
		printf("%10lu  %s: %s\n", entry->count, entry->group, entry->name);
}

void give_up(const char *what)
{
	(void)fflush(stdout);
	(void)fprintf(stderr, "the simulation cannot %s\n", what);
	abort();
}
