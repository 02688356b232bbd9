/* SPDX-License-Identifier: BSD-2-Clause */
/* A memory pool that is freed in one call. Memory comes zeroed; NULL means out of memory. */
#ifndef IBTENANT_LIB_BASE_ARENA_H
#define IBTENANT_LIB_BASE_ARENA_H

#include <stddef.h>

#include "lib/base/util.h"

struct arena;

struct arena *arena_new(void);
/* An object of `size` bytes in a new arena of its own. After a failure there is nothing to free. */
void *arena_new_object(size_t size, struct arena **arena);
void arena_free(struct arena *arena);

void *arena_alloc(struct arena *arena, size_t size);
/* Checks count * size for overflow. A count of 0 still gives a valid pointer. */
void *arena_array(struct arena *arena, size_t count, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
