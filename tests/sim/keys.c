/* SPDX-License-Identifier: BSD-2-Clause */
/* Sets of keys as text. */
#include "tests/sim/keys.h"

#include <stdio.h>

#define TEXTS 8

static int key_in(int slot)
{
	if (slot >= LEASE_SLOT)
		return FIRST_LEASE_KEY + slot - LEASE_SLOT;
	if (slot >= TENANT_SLOT)
		return TENANT_KEY(slot - TENANT_SLOT);
	return slot == DEFAULT_SLOT ? DEFAULT_KEY : STORAGE_KEY;
}

const char *keys_text(keys_t keys)
{
	static char texts[TEXTS][SLOTS * sizeof(" 0x0000")];
	static unsigned int next;
	char *text = texts[next++ % TEXTS], *end = text;

	for (int slot = 0; slot < SLOTS; slot++)
		if (partitions_of(keys) & MEMBER_OF(slot))
			end += sprintf(end, " 0x%04x",
				       key_in(slot) | (keys & MEMBER_OF(slot + SLOTS) ? FULL : 0));
	return end == text ? "nothing" : text + 1;
}
