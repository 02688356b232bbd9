/* SPDX-License-Identifier: BSD-2-Clause */
/* Sets of keys. */
#include "lib/ib/keyset.h"

#include <stdlib.h>
#include <string.h>

void keyset_init(struct keyset *set, uint16_t limit)
{
	*set = keyset_in(set->few, limit < KEYSET_FEW ? limit : KEYSET_FEW);
	set->limit = limit;
}

void keyset_free(struct keyset *set)
{
	if (set->keys != set->few)
		free(set->keys);
}

/* A set grows once, so what keyset_pkeys() gave before is never freed under its reader. */
static bool make_room(struct keyset *set)
{
	uint16_t *keys;

	if (set->count < set->room || set->room == set->limit)
		return set->count < set->room;
	keys = calloc(set->limit, sizeof(*keys));
	if (!keys) {
		set->incomplete = true;
		return false;
	}
	set->keys = memcpy(keys, set->keys, set->count * sizeof(*keys));
	set->room = set->limit;
	return true;
}

void keyset_add(struct keyset *set, uint16_t pkey)
{
	if (pkey_base(pkey) && !pkeys_contain(keyset_pkeys(set), pkey) && make_room(set))
		set->keys[set->count++] = pkey;
}

void keyset_assign(struct keyset *set, struct pkeys pkeys)
{
	set->count = 0;
	set->incomplete = false;
	for (size_t i = 0; i < pkeys.count; i++)
		keyset_add(set, pkeys.keys[i]);
}

void keyset_settle(struct keyset *set, uint16_t index0)
{
	if (!pkeys_cover(keyset_pkeys(set), PKEY_DEFAULT)) {
		if (!make_room(set))
			set->count--;
		keyset_add(set, PKEY_DEFAULT);
	}
	if (pkey_base(set->keys[0]) == pkey_base(index0))
		return;
	for (size_t i = 0; i < set->count; i++) {
		uint16_t pkey = set->keys[i];

		if (pkey_base(pkey) == PKEY_DEFAULT) {
			memmove(set->keys + 1, set->keys, i * sizeof(pkey));
			set->keys[0] = pkey;
			return;
		}
	}
}
