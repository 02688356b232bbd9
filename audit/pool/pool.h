/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps each distinct run of bytes once, so that equal things have equal addresses.
 *
 * Only commands link the code that uses pools. Half an answer about the past would read as a
 * clean one, so running out of memory here ends the command with exit status 2.
 */
#ifndef IBTENANT_AUDIT_PAST_POOL_H
#define IBTENANT_AUDIT_PAST_POOL_H

#include <stdint.h>
#include <string.h>

#include "lib/base/arena.h"
#include "lib/base/array.h"
#include "lib/base/buf.h"

_Noreturn void out_of_memory(void);

static inline void *need(void *pointer)
{
	if (!pointer)
		out_of_memory();
	return pointer;
}

/* False if either is NULL. */
static inline bool text_is(const char *text, const char *wanted)
{
	return text && wanted && strcmp(text, wanted) == 0;
}

/* array_add(), for code that ends the command when memory runs out. */
#define push(array, ...) (array_add(array, __VA_ARGS__) ? (void)0 : out_of_memory())

/* Start from { 0 }. */
struct pool {
	struct arena *arena;
	struct pool_entry **slots;
	size_t size;
	size_t count;
};

/*
 * The pool's object of `size` bytes that starts with this key. A new one is zero after the key,
 * and its caller may use that part freely. Zero the padding of a key that is a struct.
 */
void *pool_add(struct pool *pool, const void *key, size_t key_size, size_t size);
/* NULL if there is none. */
void *pool_find(const struct pool *pool, const void *key, size_t key_size);
/* Accepts NULL. */
const char *pool_text(struct pool *pool, const char *text);
/* The same in lower case, as names match in any. */
const char *pool_name(struct pool *pool, const char *name);
void pool_free(struct pool *pool);

#endif
