/* SPDX-License-Identifier: BSD-2-Clause */
/* A check to make before calling a library that does not survive a failed allocation. */
#ifndef IBTENANT_LIB_BASE_HEADROOM_H
#define IBTENANT_LIB_BASE_HEADROOM_H

#include <stdbool.h>
#include <stdlib.h>

/* Takes `size` bytes and gives them back. Only another thread can then use them up first. */
static inline bool has_headroom(size_t size)
{
	void *volatile block = malloc(size); /* volatile, or the compiler drops the call */
	bool available = block;

	free(block);
	return available;
}

#endif
