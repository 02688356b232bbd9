/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps each distinct PKey table and port state once. */
#include "audit/loader/tables.h"

#include <stddef.h>
#include <stdlib.h>

/* The pool's key is the entries, and the table that points to them follows. */
const struct pkeys *table_keep(struct past *past, struct pkeys table)
{
	size_t size = table.count * sizeof(uint16_t);
	size_t offset = (size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
	char *kept = pool_add(&past->tables, size ? (const void *)table.keys : "", size,
			      offset + sizeof(struct pkeys));
	struct pkeys *result = (struct pkeys *)(void *)(kept + offset);

	*result = (struct pkeys){ (const uint16_t *)(void *)kept, table.count };
	return result;
}

const struct pkeys *table_filter(struct past *past, struct pkeys keys, struct pkeys others,
				 bool covered)
{
	uint16_t *left = need(calloc((size_t)keys.count + 1, sizeof(*left)));
	struct pkeys table = { left, 0 };
	const struct pkeys *kept;

	for (size_t i = 0; i < keys.count; i++)
		if (pkey_base(keys.keys[i]) && pkeys_cover(others, keys.keys[i]) == covered)
			left[table.count++] = keys.keys[i];
	kept = table_keep(past, table);
	free(left);
	return kept;
}

const struct pkeys *table_join(struct past *past, struct pkeys table, struct pkeys more)
{
	struct pkeys added = *table_filter(past, more, table, false);
	const struct pkeys *kept;
	struct ARRAY_OF(uint16_t) keys = { 0 };

	for (size_t i = 0; i < (size_t)table.count + added.count && i < UINT16_MAX; i++)
		push(&keys, i < table.count ? table.keys[i] : added.keys[i - table.count]);
	kept = table_keep(past, (struct pkeys){ keys.items, (uint16_t)keys.count });
	array_free(&keys);
	return kept;
}

const struct port_state *state_keep(struct past *past, const struct port_state *state)
{
	return pool_add(&past->states, state, offsetof(struct port_state, disputed) + sizeof(bool),
			sizeof(*state));
}
