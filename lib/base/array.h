/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Growing arrays whose item type the compiler checks. Start from { 0 }. Running out of memory sets
 * `failed` and makes later additions no-ops, so check once at the end. An addition may move the
 * items. The macros may evaluate `array` more than once.
 */
#ifndef IBTENANT_LIB_BASE_ARRAY_H
#define IBTENANT_LIB_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/util.h"

/* A struct's body: `struct ARRAY_OF(int) sizes;`, or `struct sizes ARRAY_OF(int);`. */
#define ARRAY_OF(type)                   \
	{                                \
		__typeof__(type) *items; \
		size_t count;            \
		size_t room;             \
		bool failed;             \
	}

struct guids ARRAY_OF(uint64_t);

/* For sorting and searching GUIDs, and items that start with one. */
static inline int compare_guids(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The macros' own. Returns the items, with room for `wanted` of them unless it sets `failed`. */
void *array_grow(void *items, size_t *room, bool *failed, size_t wanted, size_t size);
/* Frees a block of `size` bytes. */
void array_release(void *items, size_t size);

#define ARRAY_ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))

/* Makes room for `more` items. These four return false if the array has failed. */
#define array_reserve(array, more)                                                     \
	((array)->items = array_grow((array)->items, &(array)->room, &(array)->failed, \
				     (array)->count + (more), ARRAY_ITEM_SIZE(array)), \
	 !(array)->failed)

#define array_add(array, ...)                                      \
	({                                                         \
		__typeof__(*(array)->items) added_ = __VA_ARGS__;  \
		if (array_reserve(array, 1))                       \
			(array)->items[(array)->count++] = added_; \
		!(array)->failed;                                  \
	})

#define array_insert(array, at, ...)                                                \
	({                                                                          \
		__typeof__(*(array)->items) inserted_ = __VA_ARGS__;                \
		size_t at_ = (at);                                                  \
		if (array_reserve(array, 1)) {                                      \
			memmove((array)->items + at_ + 1, (array)->items + at_,     \
				((array)->count++ - at_) * ARRAY_ITEM_SIZE(array)); \
			(array)->items[at_] = inserted_;                            \
		}                                                                   \
		!(array)->failed;                                                   \
	})

#define array_add_all(array, first, how_many)                           \
	({                                                              \
		const __typeof__(*(array)->items) *first_ = (first);    \
		size_t more_ = (how_many);                              \
		if (more_ && array_reserve(array, more_)) {             \
			memcpy((array)->items + (array)->count, first_, \
			       more_ * ARRAY_ITEM_SIZE(array));         \
			(array)->count += more_;                        \
		}                                                       \
		!(array)->failed;                                       \
	})

/* The last item, or NULL. */
#define array_last(array) ((array)->count ? &(array)->items[(array)->count - 1] : NULL)

/* Declares `item`, and points it at each item in turn. The loop must not add to the array. */
#define array_for_each(item, array)                                \
	for (__typeof__(*(array)->items) *(item) = (array)->items; \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

/* Keeps, in order, the items for which `condition` holds of the pointer `item`. */
#define array_keep_if(item, array, condition)                      \
	do {                                                       \
		size_t kept_ = 0;                                  \
		array_for_each(item, array)                        \
			if (condition)                             \
				(array)->items[kept_++] = *(item); \
		(array)->count = kept_;                            \
	} while (0)

#define array_sort(array, compare)                                                                 \
	((array)->count ? qsort((array)->items, (array)->count, ARRAY_ITEM_SIZE(array), compare) : \
			  (void)0)

/* In a sorted array: the item that equals `key`, or NULL; and the index at which `key` belongs. */
#define array_find(array, key, compare)                                                    \
	((__typeof__((array)->items))((array)->count ?                                     \
					      bsearch(key, (array)->items, (array)->count, \
						      ARRAY_ITEM_SIZE(array), compare) :   \
					      NULL))
#define array_position(array, key, compare) \
	lower_bound(key, (array)->items, (array)->count, ARRAY_ITEM_SIZE(array), compare)

/* Empties the array and clears `failed`, keeping the memory. */
#define array_reset(array) ((void)((array)->count = 0, (array)->failed = false))
#define array_free(array)                                                       \
	(array_release((array)->items, (array)->room * ARRAY_ITEM_SIZE(array)), \
	 (void)memset(array, 0, sizeof(*(array))))

#endif
