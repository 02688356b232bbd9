/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The helper exits when it runs out of memory. The plugin must be ready for it to end at any moment
 * anyway, and starts another.
 */
#ifndef IBTENANT_ETCD_FORMAT_MEMORY_H
#define IBTENANT_ETCD_FORMAT_MEMORY_H

#include <jansson.h>
#include <stdbool.h>

_Noreturn void exit_without_memory(void);

static inline void need_memory(bool got_it)
{
	if (!got_it)
		exit_without_memory();
}

/* Never NULL. Jansson allocates with it too. */
void *allocate(size_t size);
/* The value as compact text with sorted keys, in a JSON string. Takes `value`. */
json_t *json_spelled(json_t *value);
/* The object or array that a JSON string spells; NULL if it spells none, or is NULL. */
json_t *json_unspelled(const json_t *text);

#endif
