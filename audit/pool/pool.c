/* SPDX-License-Identifier: BSD-2-Clause */
/* A hash set of byte strings, with open addressing. */
#include "audit/pool/pool.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_SIZE 64

struct pool_entry {
	uint32_t hash;
	uint32_t key_size;
	uint64_t data[];
};

void out_of_memory(void)
{
	fputs("error: out of memory: ask about a shorter period\n", stderr);
	exit(2);
}

static uint32_t hash_of(const unsigned char *key, size_t size)
{
	uint64_t hash = size;

	for (size_t at = 0; at < size; at += sizeof(hash)) {
		uint64_t word = 0;

		memcpy(&word, key + at, size - at < sizeof(word) ? size - at : sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 29;
	}
	return (uint32_t)(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static struct pool_entry **slot_of(const struct pool *pool, uint32_t hash, const void *key,
				   size_t key_size)
{
	for (size_t at = hash;; at++) {
		struct pool_entry **slot = &pool->slots[at & (pool->size - 1)], *entry = *slot;

		if (!entry || (entry->hash == hash && entry->key_size == key_size &&
			       memcmp(entry->data, key, key_size) == 0))
			return slot;
	}
}

static void grow(struct pool *pool)
{
	struct pool old = *pool;

	pool->size = old.size ? 2 * old.size : FIRST_SIZE;
	pool->slots = need(calloc(pool->size, sizeof(struct pool_entry *)));
	pool->arena = old.arena ? old.arena : need(arena_new());
	for (size_t i = 0; i < old.size; i++) {
		struct pool_entry *entry = old.slots[i];

		if (entry)
			*slot_of(pool, entry->hash, entry->data, entry->key_size) = entry;
	}
	free(old.slots);
}

void *pool_add(struct pool *pool, const void *key, size_t key_size, size_t size)
{
	uint32_t hash = hash_of(key, key_size);
	struct pool_entry **slot;

	if (2 * pool->count >= pool->size)
		grow(pool);
	slot = slot_of(pool, hash, key, key_size);
	if (!*slot) {
		*slot = need(arena_alloc(pool->arena, sizeof(**slot) + size));
		**slot = (struct pool_entry){ hash, (uint32_t)key_size };
		memcpy((*slot)->data, key, key_size);
		pool->count++;
	}
	return (*slot)->data;
}

void *pool_find(const struct pool *pool, const void *key, size_t key_size)
{
	struct pool_entry *entry =
		pool->size ? *slot_of(pool, hash_of(key, key_size), key, key_size) : NULL;

	return entry ? entry->data : NULL;
}

const char *pool_text(struct pool *pool, const char *text)
{
	return text ? pool_add(pool, text, strlen(text) + 1, strlen(text) + 1) : NULL;
}

const char *pool_name(struct pool *pool, const char *name)
{
	char *lower = need(strdup(name));
	const char *kept;

	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	kept = pool_text(pool, lower);
	free(lower);
	return kept;
}

void pool_free(struct pool *pool)
{
	arena_free(pool->arena);
	free(pool->slots);
	*pool = (struct pool){ 0 };
}
