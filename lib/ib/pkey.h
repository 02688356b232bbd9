/* SPDX-License-Identifier: BSD-2-Clause */
/* Partition keys and tables of them, in host byte order. */
#ifndef IBTENANT_LIB_IB_PKEY_H
#define IBTENANT_LIB_IB_PKEY_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/arena.h"

#define PKEY_FULL 0x8000
#define PKEY_DEFAULT 0x7fff
#define PKEY_COUNT (PKEY_DEFAULT + 1) /* for arrays by base */
#define PKEY_BLOCK_SIZE 32

static inline uint16_t pkey_base(uint16_t pkey)
{
	return pkey & 0x7fff;
}

static inline bool pkey_is_full(uint16_t pkey)
{
	return pkey & PKEY_FULL;
}

/* A port's keys, not owned. keys[0] is index 0. An entry whose base is 0 is an empty slot. */
struct pkeys {
	const uint16_t *keys;
	uint16_t count;
};

/* Whether exactly this entry, membership bit included, is present. */
bool pkeys_contain(struct pkeys table, uint16_t pkey);
/* Whether the table gives at least what `pkey` does: the entry itself, or its full form. */
bool pkeys_cover(struct pkeys table, uint16_t pkey);
bool pkeys_cover_all(struct pkeys table, struct pkeys wanted);
/* The same entries and the same index 0. Order after index 0 and empty slots do not count. */
bool pkeys_equivalent(struct pkeys a, struct pkeys b);
/* An order that brings identical tables together, for sorting. */
int pkeys_compare(struct pkeys a, struct pkeys b);
/* The lowest key (its base) that both hold and at least one holds in full; 0 if there is none. */
uint16_t pkeys_reach(struct pkeys a, struct pkeys b);

/* Returns 0 or -ENOMEM. */
int pkeys_copy(struct arena *arena, struct pkeys table, struct pkeys *copy);

/* "0x8010". */
json_t *json_pkey(uint16_t pkey);
/* ["0x8010", "0x7fff"]. Empty slots are left out, except that an empty index 0 is "0x0000". */
json_t *pkeys_to_json(struct pkeys table);
/* Returns 0, -EINVAL or -ENOMEM. */
int pkeys_from_json(const json_t *array, struct arena *arena, struct pkeys *table);

#endif
