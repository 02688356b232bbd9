/* SPDX-License-Identifier: BSD-2-Clause */
/* Picks members out of lines. A quote within a text is escaped, so no text can pass for one. */
#include "audit/replay/epoch.h"

#include "lib/base/array.h"
#include "lib/base/text.h"

int epoch_compare(const struct epoch *a, const struct epoch *b)
{
	return a->history != b->history ? COMPARE(a->history, b->history) :
					  COMPARE(a->number, b->number);
}

/* The value that follows `label`, or NULL. */
static json_t *pick(const struct log_line *line, const char *label)
{
	const char *at = memmem(line->text, line->length, label, strlen(label));

	if (!at)
		return NULL;
	at += strlen(label);
	return json_loadb(at, line->length - (size_t)(at - line->text),
			  JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL);
}

bool epoch_follow(struct epoch *epoch, const struct log_line *line)
{
	json_t *stated;

	if (log_line_is(line, "epoch"))
		stated = log_line_json(line);
	else if (log_line_is(line, "snapshot"))
		stated = pick(line, ",\"store\":");
	else
		return false;
	*epoch = (struct epoch){ (uint64_t)json_member_integer(stated, "history", 0),
				 (uint64_t)json_member_integer(stated, "epoch", 0),
				 json_member_true(stated, "own") };
	json_decref(stated);
	return true;
}

bool generation_was_followed(const struct log_line *line, int64_t *made)
{
	static const char label[] = ",\"followed\":true";
	json_t *time;

	if (!log_line_is(line, "policy_accepted") ||
	    !memmem(line->text, line->length, label, strlen(label)))
		return false;
	if (!made)
		return true;
	time = pick(line, ",\"made\":");
	if (!json_is_string(time) || !time_parse(json_string_value(time), made))
		*made = 0;
	json_decref(time);
	return true;
}
