/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds items by name, in any letter case. */
#ifndef IBTENANT_LIB_BASE_NAME_INDEX_H
#define IBTENANT_LIB_BASE_NAME_INDEX_H

#include <stdbool.h>

#include "lib/base/arena.h"

/* It borrows the names, and lives in the arena. */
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
