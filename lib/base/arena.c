/* SPDX-License-Identifier: BSD-2-Clause */
/* A memory pool that is freed in one call. */
#include "lib/base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_CHUNK_SIZE ((size_t)1024)
#define LAST_CHUNK_SIZE ((size_t)64 * 1024)

#ifndef __has_feature
#define __has_feature(name) 0 /* NOLINT(bugprone-reserved-identifier): clang's, which gcc lacks */
#endif

/* Larger requests get a chunk to themselves. AddressSanitizer sees overruns only if all do. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define LARGEST_SHARED 0
#else
#define LARGEST_SHARED (LAST_CHUNK_SIZE / 8)
#endif

struct chunk {
	struct chunk *next;
	alignas(max_align_t) char data[];
};

struct arena {
	struct chunk *chunks;
	char *shared; /* the chunk that small requests are cut from */
	size_t shared_size;
	size_t shared_used;
};

struct arena *arena_new(void)
{
	return calloc(1, sizeof(struct arena));
}

void arena_free(struct arena *arena)
{
	if (!arena)
		return;
	while (arena->chunks) {
		struct chunk *next = arena->chunks->next;

		free(arena->chunks);
		arena->chunks = next;
	}
	free(arena);
}

static char *add_chunk(struct arena *arena, size_t size)
{
	struct chunk *chunk;

	if (size > PTRDIFF_MAX - sizeof(*chunk))
		return NULL;
	chunk = calloc(1, sizeof(*chunk) + size);
	if (!chunk)
		return NULL;
	chunk->next = arena->chunks;
	arena->chunks = chunk;
	return chunk->data;
}

/* Chunks double, so that the many small arenas stay small. */
static size_t next_shared_size(const struct arena *arena, size_t needed)
{
	size_t size = arena->shared ? arena->shared_size * 2 : FIRST_CHUNK_SIZE;

	while (size < needed)
		size *= 2;
	return size < LAST_CHUNK_SIZE ? size : LAST_CHUNK_SIZE;
}

static void *take(struct arena *arena, size_t size, size_t alignment)
{
	size_t start = (arena->shared_used + alignment - 1) & ~(alignment - 1);

	if (size > LARGEST_SHARED)
		return add_chunk(arena, size);
	if (!arena->shared || start + size > arena->shared_size) {
		size_t shared_size = next_shared_size(arena, size);
		char *shared = add_chunk(arena, shared_size);

		if (!shared)
			return NULL;
		arena->shared = shared;
		arena->shared_size = shared_size;
		start = 0;
	}
	arena->shared_used = start + size;
	return arena->shared + start;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	return take(arena, size, alignof(max_align_t));
}

void *arena_new_object(size_t size, struct arena **arena)
{
	void *object;

	*arena = arena_new();
	object = *arena ? arena_alloc(*arena, size) : NULL;
	if (!object)
		arena_free(*arena);
	return object;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
	/* A type's alignment divides its size, so tables of keys need no padding. */
	size_t alignment = size & -size;
	size_t total;

	if (__builtin_mul_overflow(count, size, &total))
		return NULL;
	if (!alignment || alignment > alignof(max_align_t))
		alignment = alignof(max_align_t);
	return take(arena, total, alignment);
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	size_t size = strnlen(text, length);
	char *copy = take(arena, size + 1, 1);

	if (copy)
		memcpy(copy, text, size);
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vsnprintf(NULL, 0, format, args);
	va_end(args);
	if (length < 0)
		return NULL;
	text = take(arena, (size_t)length + 1, 1);
	if (!text)
		return NULL;
	va_start(args, format);
	vsnprintf(text, (size_t)length + 1, format, args);
	va_end(args);
	return text;
}
