/* SPDX-License-Identifier: BSD-2-Clause */
/* The index of who holds each PKey. */
#include "policy/holders.h"

static struct key_holders *open_key(struct key_index *index, uint16_t pkey)
{
	if (!index->positions)
		index->positions = calloc(PKEY_COUNT, sizeof(*index->positions));
	if (!index->positions)
		return NULL;
	if (!index->positions[pkey]) {
		if (!array_add(&index->keys, (struct key_holders){ .pkey = pkey }))
			return NULL;
		index->positions[pkey] = (uint16_t)index->keys.count;
	}
	return &index->keys.items[index->positions[pkey] - 1];
}

static void add_membership(struct holder *holder, bool full)
{
	holder->full |= full;
	holder->limited |= !full;
}

static void offer_witness(struct holder pair[2], const struct holder *holder)
{
	if (!pair[0].port)
		pair[0] = *holder;
	else if (!pair[1].port && pair[0].party != holder->party)
		pair[1] = *holder;
}

void key_index_add(struct key_index *index, uint16_t entry, const void *port, const void *party,
		   const void *cause)
{
	bool full = pkey_is_full(entry);
	struct holder holder = { port, party, cause, full, !full };
	struct key_holders *key;

	if (!pkey_base(entry) || index->failed)
		return;
	key = open_key(index, pkey_base(entry));
	if (!key) {
		index->failed = true;
		return;
	}
	key->full_entries += full;
	key->limited_entries += !full;
	offer_witness(key->witnesses, &holder);
	if (full)
		offer_witness(key->full_witnesses, &holder);
	if (key->last_port != port) {
		key->last_port = port;
		key->ports++;
		index->failed = index->keeps_lists && !array_add(&key->list, holder);
	} else if (index->keeps_lists) {
		add_membership(&key->list.items[key->list.count - 1], full);
	}
}

void key_index_add_table(struct key_index *index, struct pkeys table, const void *port,
			 const void *party)
{
	for (size_t i = 0; i < table.count; i++)
		key_index_add(index, table.keys[i], port, party, NULL);
}

const struct key_holders *key_index_find(const struct key_index *index, uint16_t pkey)
{
	static const struct key_holders nobody;
	uint16_t position = index->positions ? index->positions[pkey_base(pkey)] : 0;

	return position ? &index->keys.items[position - 1] : &nobody;
}

const struct key_holders *key_index_next(const struct key_index *index,
					 const struct key_holders *previous)
{
	for (size_t pkey = previous ? previous->pkey + 1U : 1;
	     index->positions && pkey < PKEY_COUNT; pkey++)
		if (index->positions[pkey])
			return &index->keys.items[index->positions[pkey] - 1];
	return NULL;
}

const struct holder *key_index_reached(const struct key_index *index, uint16_t entry,
				       const void *party)
{
	const struct key_holders *key = key_index_find(index, entry);
	const struct holder *pair = pkey_is_full(entry) ? key->witnesses : key->full_witnesses;
	const struct holder *other = pair[0].party == party ? &pair[1] : &pair[0];

	return other->port ? other : NULL;
}

void key_index_reset(struct key_index *index)
{
	array_for_each(key, &index->keys) {
		index->positions[key->pkey] = 0;
		if (key->list.items)
			array_free(&key->list);
	}
	array_reset(&index->keys);
}

void key_index_free(struct key_index *index)
{
	key_index_reset(index);
	array_free(&index->keys);
	free(index->positions);
	index->positions = NULL;
}
