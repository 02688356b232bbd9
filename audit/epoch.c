/* SPDX-License-Identifier: BSD-2-Clause */
/* Picks members out of lines. A quote within a text is escaped, so no text can pass for one. */
#include "audit/epoch.h"

#include "lib/base/text.h"
#include "lib/log/files.h"

#define VALUE_SIZE DIGEST_TEXT_SIZE

int epoch_compare(const struct epoch *a, const struct epoch *b)
{
	return a->history != b->history ? COMPARE(a->history, b->history) :
					  COMPARE(a->number, b->number);
}

/* What follows the first `label` from `from` on, which may be NULL; or NULL. */
static const char *after(const struct log_line *line, const char *from, const char *label)
{
	size_t length = strlen(label);
	const char *at =
		from ? memmem(from, line->length - (size_t)(from - line->text), label, length) :
		       NULL;

	return at ? at + length : NULL;
}

/* The number or plain text that follows `label`, or "". */
static char *pick(char out[VALUE_SIZE], const struct log_line *line, const char *from,
		  const char *label)
{
	const char *at = after(line, from, label), *end = line->text + line->length;
	size_t length = 0;

	while (at && at < end && !strchr("\",}", *at) && length < VALUE_SIZE - 1)
		out[length++] = *at++;
	out[length] = '\0';
	return out;
}

static uint64_t pick_number(const struct log_line *line, const char *from, const char *label)
{
	char text[VALUE_SIZE];
	uint64_t number;

	return parse_u64(pick(text, line, from, label), &number) ? number : 0;
}

bool epoch_follow(struct epoch *epoch, const struct log_line *line)
{
	const char *from = line->text;

	if (log_line_is(line, "snapshot"))
		from = after(line, from, ",\"store\":");
	else if (!log_line_is(line, "epoch"))
		return false;
	*epoch = (struct epoch){ .history = pick_number(line, from, "\"history\":"),
				 .number = pick_number(line, from, ",\"epoch\":"),
				 .master = pick_number(line, from, ",\"master\":\""),
				 .own = after(line, from, ",\"own\":true") };
	return true;
}

struct epoch epoch_of_file(const char *state_dir, uint64_t number)
{
	struct epoch epoch = { 0 };
	struct log_file file;
	struct log_line line;
	int err = log_file_open(&file, state_dir, number);

	while (!err && log_file_next_record(&file, &line) > 0)
		if (epoch_follow(&epoch, &line))
			break;
	log_file_close(&file);
	return epoch;
}

struct generation_id generation_id_of(const struct log_line *line)
{
	struct generation_id id = { .number = line->generation };
	char digest[VALUE_SIZE] = "";

	memcpy(id.digest, pick(digest, line, line->text, ",\"digest\":\""), sizeof(id.digest));
	return id;
}

bool generation_was_followed(const struct log_line *line, int64_t *made)
{
	const char *rest = log_line_is(line, "policy_accepted") ?
				   after(line, line->text, ",\"followed\":true") :
				   NULL;
	char time[VALUE_SIZE];

	if (rest && made && !time_parse(pick(time, line, rest, ",\"made\":\""), made))
		*made = 0;
	return rest;
}
