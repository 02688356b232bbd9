/* SPDX-License-Identifier: BSD-2-Clause */
/* A radix sort. */
#include "lib/base/keyed.h"

#include <stdlib.h>
#include <string.h>

#define FEW_ENTRIES 48

static void insertion_sort(struct keyed *entries, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct keyed entry = entries[i];
		size_t at = i;

		for (; at > 0 && entries[at - 1].key > entry.key; at--)
			entries[at] = entries[at - 1];
		entries[at] = entry;
	}
}

static void distribute(const struct keyed *from, struct keyed *to, size_t count, unsigned int shift)
{
	uint32_t starts[256] = { 0 };
	uint32_t total = 0;

	for (size_t i = 0; i < count; i++)
		starts[(from[i].key >> shift) & 0xff]++;
	for (size_t digit = 0; digit < ARRAY_SIZE(starts); digit++) {
		uint32_t size = starts[digit];

		starts[digit] = total;
		total += size;
	}
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i].key >> shift) & 0xff]++] = from[i];
}

/* `varying` has the bits in which keys differ: GUIDs of one vendor share most of theirs. */
static bool radix_sort(struct keyed *entries, size_t count, uint64_t varying)
{
	struct keyed *spare = calloc(count, sizeof(*spare));
	struct keyed *from = entries;
	struct keyed *to = spare;

	if (!spare)
		return false;
	while (varying) {
		unsigned int shift = (unsigned int)__builtin_ctzll(varying);
		struct keyed *sorted = to;

		distribute(from, to, count, shift);
		to = from;
		from = sorted;
		varying &= ~(UINT64_C(0xff) << shift);
	}
	if (from != entries)
		memcpy(entries, from, count * sizeof(*entries));
	free(spare);
	return true;
}

bool keyed_sort(struct keyed_list *list)
{
	struct keyed *entries = list->items;
	size_t count = list->count;
	uint64_t varying = 0;
	bool sorted = true;

	if (list->failed)
		return false;
	for (size_t i = 1; i < count; i++) {
		varying |= entries[i].key ^ entries[0].key;
		sorted &= entries[i - 1].key <= entries[i].key;
	}
	if (sorted)
		return true;
	if (count > FEW_ENTRIES)
		return radix_sort(entries, count, varying);
	insertion_sort(entries, count);
	return true;
}
