/* SPDX-License-Identifier: BSD-2-Clause */
/* Table layouts. */
#include "policy/layout.h"

#include <string.h>

void layout_strip(const uint16_t *current, struct pkeys allowed, uint16_t *out, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		uint16_t base = pkey_base(current[i]);

		if (base && pkeys_cover(allowed, current[i]))
			out[i] = current[i];
		else
			out[i] = base && pkeys_cover(allowed, base) ? base : 0;
	}
}

static size_t index_of(const uint16_t *table, size_t size, uint16_t pkey)
{
	size_t i = 1;

	while (i < size && table[i] != pkey)
		i++;
	return i;
}

/* Places each key not yet placed where `current` has it with the bits of `flip` reversed. */
static void keep_indexes(const uint16_t *current, struct pkeys wanted, uint16_t flip, uint16_t *out,
			 size_t size)
{
	for (size_t k = 1; k < wanted.count; k++) {
		uint16_t pkey = wanted.keys[k];
		size_t index = index_of(current, size, pkey ^ flip);

		if (index < size && !out[index] && index_of(out, size, pkey) == size)
			out[index] = pkey;
	}
}

void layout_port(const uint16_t *current, struct pkeys wanted, uint16_t *out, size_t size)
{
	memset(out, 0, size * sizeof(*out));
	if (!size || !wanted.count)
		return;

	out[0] = wanted.keys[0];
	keep_indexes(current, wanted, 0, out, size);
	keep_indexes(current, wanted, PKEY_FULL, out, size);
	for (size_t k = 1; k < wanted.count; k++) {
		size_t free_index = index_of(out, size, 0);

		if (free_index < size && index_of(out, size, wanted.keys[k]) == size)
			out[free_index] = wanted.keys[k];
	}
}

void layout_switch_port(struct pkeys port_table, uint16_t *out, size_t size)
{
	size_t used = 0;

	memset(out, 0, size * sizeof(*out));
	for (size_t i = 0; i < port_table.count && used < size; i++) {
		uint16_t pkey = port_table.keys[i];

		if (!pkey_base(pkey))
			continue;
		if (pkey_is_full(pkey) || !pkeys_contain(port_table, pkey | PKEY_FULL))
			out[used++] = pkey;
	}
}
