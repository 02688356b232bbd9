/* SPDX-License-Identifier: BSD-2-Clause */
/* Small macros that every folder uses. */
#ifndef IBTENANT_LIB_UTIL_H
#define IBTENANT_LIB_UTIL_H

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define MUST_CHECK __attribute__((warn_unused_result))

/* -1, 0 or 1, for qsort() and bsearch() callbacks. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
