/* SPDX-License-Identifier: BSD-2-Clause */
/* Allocations that do not fail, and JSON kept as bytes. */
#include "etcd/format/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/text.h"

void exit_without_memory(void)
{
	fputs("ibtenant-etcd: out of memory\n", stderr);
	_exit(2);
}

void *allocate(size_t size)
{
	void *block = malloc(size ? size : 1);

	need_memory(block);
	return block;
}

json_t *json_spelled(json_t *value)
{
	struct buf text = { 0 };

	buf_add_json(&text, value, JSON_COMPACT | JSON_SORT_KEYS);
	need_memory(!text.failed);
	json_decref(value);
	value = json_stringn_nocheck(text.data, text.length);
	buf_free(&text);
	return value;
}

json_t *json_unspelled(const json_t *text)
{
	if (!json_is_string(text))
		return NULL;
	return json_loadb(json_string_value(text), json_string_length(text), JSON_REJECT_DUPLICATES,
			  NULL);
}
