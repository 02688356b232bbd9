/* SPDX-License-Identifier: BSD-2-Clause */
/* Sorts items by a number, in time that grows no faster than their count. */
#ifndef IBTENANT_LIB_BASE_KEYED_H
#define IBTENANT_LIB_BASE_KEYED_H

#include "lib/base/array.h"

/* Sorted order is no order in memory, so loops in that order prefetch this many items ahead. */
#define LOOK_AHEAD 8

struct keyed {
	uint64_t key; /* first, for compare_guids() */
	union {
		const void *item;
		uint64_t number;
	};
};

struct keyed_list ARRAY_OF(struct keyed);

/* Equal keys keep their order. False if memory ran out, now or while the list was filled. */
MUST_CHECK bool keyed_sort(struct keyed_list *list);

#endif
