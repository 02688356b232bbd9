/* SPDX-License-Identifier: BSD-2-Clause */
/* Tables of partition keys: comparison, reach and JSON. */
#include "lib/ib/pkey.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"

bool pkeys_contain(struct pkeys table, uint16_t pkey)
{
	if (!pkey_base(pkey))
		return false;
	for (size_t i = 0; i < table.count; i++)
		if (table.keys[i] == pkey)
			return true;
	return false;
}

bool pkeys_cover(struct pkeys table, uint16_t pkey)
{
	return pkeys_contain(table, pkey) || pkeys_contain(table, pkey | PKEY_FULL);
}

static uint16_t index0(struct pkeys table)
{
	return table.count && pkey_base(table.keys[0]) ? table.keys[0] : 0;
}

static bool is_subset(struct pkeys part, struct pkeys whole)
{
	for (size_t i = 0; i < part.count; i++)
		if (pkey_base(part.keys[i]) && !pkeys_contain(whole, part.keys[i]))
			return false;
	return true;
}

bool pkeys_cover_all(struct pkeys table, struct pkeys wanted)
{
	for (size_t i = 0; i < wanted.count; i++)
		if (!pkeys_cover(table, wanted.keys[i]))
			return false;
	return true;
}

bool pkeys_equivalent(struct pkeys a, struct pkeys b)
{
	return index0(a) == index0(b) && is_subset(a, b) && is_subset(b, a);
}

int pkeys_compare(struct pkeys a, struct pkeys b)
{
	if (a.count != b.count)
		return COMPARE(a.count, b.count);
	return memcmp(a.keys, b.keys, a.count * sizeof(*a.keys));
}

uint16_t pkeys_reach(struct pkeys a, struct pkeys b)
{
	uint16_t lowest = 0;

	for (size_t i = 0; i < a.count; i++) {
		uint16_t base = pkey_base(a.keys[i]);

		if (!base || (lowest && base >= lowest))
			continue;
		if (pkeys_cover(b, pkey_is_full(a.keys[i]) ? base : base | PKEY_FULL))
			lowest = base;
	}
	return lowest;
}

int pkeys_copy(struct arena *arena, struct pkeys table, struct pkeys *copy)
{
	uint16_t *keys = arena_array(arena, table.count, sizeof(*keys));

	if (!keys)
		return -ENOMEM;
	if (table.count)
		memcpy(keys, table.keys, table.count * sizeof(*keys));
	*copy = (struct pkeys){ keys, table.count };
	return 0;
}

json_t *json_pkey(uint16_t pkey)
{
	char text[sizeof("0x7fff")];

	snprintf(text, sizeof(text), "0x%04x", pkey);
	return json_string_nocheck(text);
}

json_t *pkeys_to_json(struct pkeys table)
{
	json_t *array = json_array();

	for (size_t i = 0; array && i < table.count; i++) {
		uint16_t pkey = pkey_base(table.keys[i]) ? table.keys[i] : 0;

		if (pkey || i == 0)
			array = json_append(array, json_pkey(pkey));
	}
	return array;
}

int pkeys_from_json(const json_t *array, struct arena *arena, struct pkeys *table)
{
	size_t count = json_array_size(array);
	uint16_t *keys;

	if (!json_is_array(array) || count > UINT16_MAX)
		return -EINVAL;
	keys = arena_array(arena, count, sizeof(*keys));
	if (!keys)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		uint64_t value;

		if (!parse_u64(json_string_value(json_array_get(array, i)), &value) ||
		    value > UINT16_MAX)
			return -EINVAL;
		keys[i] = (uint16_t)value;
	}
	*table = (struct pkeys){ keys, (uint16_t)count };
	return 0;
}
