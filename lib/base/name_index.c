/* SPDX-License-Identifier: BSD-2-Clause */
/* A hash table of names, with open addressing. */
#include "lib/base/name_index.h"

#include <stdint.h>
#include <string.h>
#include <strings.h>

struct name_slot {
	const char *name;
	const void *item;
};

bool name_index_init(struct name_index *index, struct arena *arena, size_t count)
{
	size_t size = 4;

	while (size < 2 * count)
		size *= 2;
	index->slots = arena_array(arena, size, sizeof(*index->slots));
	index->mask = size - 1;
	return index->slots;
}

/* The slot that has the name, or the free one where it belongs. */
static struct name_slot *find_slot(const struct name_index *index, const char *name, size_t length)
{
	uint32_t hash = 2166136261U;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ ((unsigned char)name[i] | 0x20U)) * 16777619U;
	for (size_t at = hash ^ (hash >> 15);; at++) {
		struct name_slot *slot = &index->slots[at & index->mask];

		if (!slot->name || (!strncasecmp(slot->name, name, length) && !slot->name[length]))
			return slot;
	}
}

const void *name_index_add(struct name_index *index, const char *name, const void *item)
{
	struct name_slot *slot = find_slot(index, name, strlen(name));

	if (slot->name)
		return slot->item;
	*slot = (struct name_slot){ name, item };
	return NULL;
}

const void *name_index_find(const struct name_index *index, const char *name, size_t length)
{
	return find_slot(index, name, length)->item;
}
