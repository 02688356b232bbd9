/* SPDX-License-Identifier: BSD-2-Clause */
/* Sorting by number and finding by name, in time that grows no faster than the items. */
#ifndef IBTENANT_POLICY_INDEX_H
#define IBTENANT_POLICY_INDEX_H

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/arena.h"
#include "lib/base/buf.h"

/* GUID order is no order in memory, so loops in that order prefetch this many items ahead. */
#define LOOK_AHEAD 8

struct keyed {
	uint64_t key;
	union {
		const void *item;
		uint64_t number;
	};
};

static inline void keyed_add(struct buf *list, struct keyed entry)
{
	buf_add(list, &entry, sizeof(entry));
}

/* Sorts a buffer of struct keyed; equal keys keep their order. False if memory ran out, ever. */
MUST_CHECK bool keyed_sort(struct buf *list);

/* Names in any letter case. The index borrows them. */
struct name_index {
	struct name_slot *slots;
	size_t mask;
};

/* Makes room for `count` names. False when out of memory. */
MUST_CHECK bool name_index_init(struct name_index *index, struct arena *arena, size_t count);
/* Returns NULL, or the item that has the name already and keeps it. */
const void *name_index_add(struct name_index *index, const char *name, const void *item);
const void *name_index_find(const struct name_index *index, const char *name, size_t length);

#endif
