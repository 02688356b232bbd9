/* SPDX-License-Identifier: BSD-2-Clause */
/* Growing arrays. */
#include "lib/base/array.h"

/* In bytes, since a report has very many arrays of one or two items. */
#define FIRST_SIZE 64
#define HUGE_BLOCK ((size_t)1 << 20)

void *array_grow(void *items, size_t *room, bool *failed, size_t wanted, size_t size)
{
	size_t next = *room ? 2 * *room : size < FIRST_SIZE ? FIRST_SIZE / size : 1;
	void *grown;

	if (*failed || (items && wanted <= *room))
		return items;
	if (next < wanted)
		next = wanted;
	grown = next <= PTRDIFF_MAX / 2 / size ? realloc(items, next * size) : NULL;
	*failed = !grown;
	if (!grown)
		return items;
	*room = next;
	return grown;
}

/*
 * Once a huge block is freed, glibc keeps twice as much free heap in each of the process's threads.
 * It does not for one that was shrunk first.
 */
void array_release(void *items, size_t size)
{
	void *shrunk = size >= HUGE_BLOCK ? realloc(items, 1) : NULL;

	free(shrunk ? shrunk : items);
}
