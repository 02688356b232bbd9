/* SPDX-License-Identifier: BSD-2-Clause */
/* Words the values of a plan. */
#include "policy/plan/phrases.h"

#include <string.h>

#include "lib/base/hostlist.h"
#include "lib/base/text.h"

void add_text(struct buf *out, const char *before, const char *text)
{
	buf_puts(out, before);
	text_escape(out, text ? text : "", text ? strlen(text) : 0);
}

void add_member(struct buf *out, const char *before, const json_t *object, const char *key)
{
	add_text(out, before, json_member_text(object, key, "none"));
}

void add_names(struct buf *out, const char *before, const json_t *names)
{
	struct buf list = { 0 };

	hostlist_of_json(names, SIZE_MAX, &list);
	add_text(out, before, list.data);
	out->failed |= list.failed;
	buf_free(&list);
}

void add_heading(struct buf *out, const char *heading, const json_t *items)
{
	out->failed |= !items;
	if (json_array_size(items) || json_object_size(items))
		buf_printf(out, "%s:\n", heading);
}
