/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Who holds each PKey. Two ports reach each other when they hold the same key and one of them holds
 * it in full, so every question of reach can be answered key by key, in time that grows with the
 * entries of the tables and not with the pairs of ports.
 */
#ifndef IBTENANT_POLICY_HOLDERS_H
#define IBTENANT_POLICY_HOLDERS_H

#include "lib/base/array.h"
#include "lib/ib/pkey.h"

/* One port on one key. The three pointers are the caller's: they are compared, never followed. */
struct holder {
	const void *port; /* NULL for no holder */
	/* What the port counts as, such as its tenant or itself. NULL is a party too. */
	const void *party;
	const void *cause; /* why it holds the key; may be NULL */
	bool full;
	bool limited; /* in a list, both are set for a port that has both entries */
};

/*
 * The witnesses are the first holder that was added and the first of another party. So if a port
 * reaches any party but its own on this key, it reaches one of the witnesses.
 */
struct key_holders {
	uint16_t pkey; /* without the membership bit */
	uint32_t ports;
	const void *last_port; /* which may yet add its other entry */
	uint32_t full_entries;
	uint32_t limited_entries;
	struct holder witnesses[2];
	struct holder full_witnesses[2]; /* the same among full members */
	/* Each port once, in the order of adding. Empty unless the index has `keeps_lists`. */
	struct ARRAY_OF(struct holder) list;
};

/*
 * Start from { 0 }, or set `keeps_lists`. Add one port's entries after another's, then check
 * `failed` once: after running out of memory the index lacks holders, and proves nobody apart.
 * It copies no table, and does not follow a port whose keys change later.
 */
struct key_index {
	bool keeps_lists;
	bool failed;
	struct ARRAY_OF(struct key_holders) keys; /* in no order */
	uint16_t *positions;                      /* by key: 1 + its place in `keys`, or 0 */
};

/* Adds one entry of a table, whose top bit gives the membership. An empty slot is left out. */
void key_index_add(struct key_index *index, uint16_t entry, const void *port, const void *party,
		   const void *cause);
/* Adds every entry, with no cause. */
void key_index_add_table(struct key_index *index, struct pkeys table, const void *port,
			 const void *party);

/* Ignores the top bit. Never NULL, even if nobody holds the key. Valid until the index changes. */
const struct key_holders *key_index_find(const struct key_index *index, uint16_t pkey);
/* The key with holders that follows `previous` (NULL for the lowest), or NULL after the highest. */
const struct key_holders *key_index_next(const struct key_index *index,
					 const struct key_holders *previous);

/* Declares `key`, and points it at the holders of each key in ascending order. */
#define key_index_for_each(key, index)                                           \
	for (const struct key_holders *(key) = key_index_next(index, NULL); key; \
	     (key) = key_index_next(index, key))

/* A holder outside `party` that a port with this entry reaches, or NULL if there is none. */
const struct holder *key_index_reached(const struct key_index *index, uint16_t entry,
				       const void *party);

/* Forgets all holders and keeps the memory. `failed` stays. */
void key_index_reset(struct key_index *index);
void key_index_free(struct key_index *index);

/* A full member if the key has one, else a limited one, else NULL. */
static inline const struct holder *key_holders_example(const struct key_holders *key)
{
	if (!key->ports)
		return NULL;
	return key->full_entries ? key->full_witnesses : key->witnesses;
}

#endif
