/* SPDX-License-Identifier: BSD-2-Clause */
/* Small macros and helpers that every folder uses. */
#ifndef IBTENANT_LIB_BASE_UTIL_H
#define IBTENANT_LIB_BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define MUST_CHECK __attribute__((warn_unused_result))

/* -1, 0 or 1, for qsort() and bsearch() callbacks. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* As isdigit(), but for any char, and with no look at the locale's tables. */
static inline bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

/* As bsearch(), but gives the index at which `key` is, or belongs. */
static inline size_t lower_bound(const void *key, const void *items, size_t count, size_t size,
				 int (*compare)(const void *key, const void *item))
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare(key, (const char *)items + middle * size) > 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#endif
