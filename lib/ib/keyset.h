/* SPDX-License-Identifier: BSD-2-Clause */
/* A port's keys in order. Most ports have few, so room for a whole table is made only on need. */
#ifndef IBTENANT_LIB_IB_KEYSET_H
#define IBTENANT_LIB_IB_KEYSET_H

#include "lib/ib/pkey.h"

#define KEYSET_FEW 4

/* Not to be copied, as it may point into itself. */
struct keyset {
	uint16_t *keys;
	uint16_t count;
	uint16_t room;
	uint16_t limit;
	bool incomplete; /* a key was left out for lack of memory, since the last keyset_assign() */
	uint16_t few[KEYSET_FEW];
};

/* An empty set for up to `limit` keys, at least one. */
void keyset_init(struct keyset *set, uint16_t limit);
void keyset_free(struct keyset *set);

/* An empty set in the caller's memory. It never allocates, and is not freed. */
static inline struct keyset keyset_in(uint16_t *keys, uint16_t limit)
{
	return (struct keyset){ .keys = keys, .room = limit, .limit = limit };
}

static inline struct pkeys keyset_pkeys(const struct keyset *set)
{
	return (struct pkeys){ set->keys, set->count };
}

/* Leaves out an empty slot and a key that is there already. */
void keyset_add(struct keyset *set, uint16_t pkey);
void keyset_assign(struct keyset *set, struct pkeys pkeys);
/* Adds 0x7fff if it is missing, and puts it first unless the set starts with `index0`'s key. */
void keyset_settle(struct keyset *set, uint16_t index0);

#endif
