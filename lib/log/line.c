/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads a log line's fixed prefix. */
#include "lib/log/line.h"

#include <string.h>

#include "lib/base/text.h"
#include "lib/log/seal.h"

/* Keeps numbers within JSON's signed integers. */
#define MAX_DIGITS 18

struct scan {
	const char *at;
	const char *end;
};

static inline bool take_text(struct scan *scan, const char *text)
{
	size_t length = strlen(text);

	if ((size_t)(scan->end - scan->at) < length || memcmp(scan->at, text, length) != 0)
		return false;
	scan->at += length;
	return true;
}

static bool take_bytes(struct scan *scan, size_t count, const char **bytes)
{
	if ((size_t)(scan->end - scan->at) < count)
		return false;
	*bytes = scan->at;
	scan->at += count;
	return true;
}

static bool take_number(struct scan *scan, uint64_t *number)
{
	const char *start = scan->at;

	*number = 0;
	while (scan->at < scan->end && scan->at - start < MAX_DIGITS && is_digit(*scan->at))
		*number = *number * 10 + (uint64_t)(*scan->at++ - '0');
	return scan->at > start;
}

static bool take_time(struct scan *scan, int64_t *time)
{
	char text[TIME_TEXT_SIZE] = "";
	const char *bytes;

	if (!take_bytes(scan, sizeof(text) - 1, &bytes))
		return false;
	memcpy(text, bytes, sizeof(text) - 1);
	return time_parse(text, time);
}

static bool take_type(struct scan *scan, char type[LOG_TYPE_SIZE])
{
	size_t length = 0;

	for (; scan->at < scan->end && length < LOG_TYPE_SIZE - 1; scan->at++) {
		char byte = *scan->at;

		if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
			break;
		type[length++] = byte;
	}
	type[length] = '\0';
	return length > 0;
}

bool log_line_parse(const char *text, size_t length, struct log_line *line)
{
	struct scan scan = { text, text + length };
	bool ok;

	line->text = text;
	line->length = length;
	line->shift = 0;
	ok = take_text(&scan, LOG_LINE_START) && take_number(&scan, &line->seq) &&
	     take_text(&scan, ",\"time\":\"") && take_time(&scan, &line->time) &&
	     take_text(&scan, "\",\"prev\":\"") &&
	     take_bytes(&scan, DIGEST_TEXT_SIZE - 1, &line->prev) &&
	     take_text(&scan, "\",\"gen\":") && take_number(&scan, &line->generation) &&
	     take_text(&scan, ",\"type\":\"") && take_type(&scan, line->type) &&
	     take_text(&scan, "\"") && text[length - 1] == '}';
	line->prefix_length = (size_t)(scan.at - text);
	return ok;
}

bool log_line_clock(const struct log_line *line, int64_t *clock)
{
	struct scan scan = { line->text + line->prefix_length, line->text + line->length };

	if (!take_text(&scan, ",\"clock\":\"") || !take_time(&scan, clock))
		return false;
	*clock += line->shift;
	return true;
}

bool log_line_time(const struct log_line *line, const json_t *record, const char *member,
		   int64_t *time)
{
	if (!time_parse(json_member_text(record, member, ""), time))
		return false;
	*time += line->shift;
	return true;
}

bool log_line_is_sealed(const struct log_line *line)
{
	return log_line_is(line, "checkpoint") || log_line_is(line, "key") ||
	       log_line_is(line, "retention");
}

bool log_line_can_anchor(const struct log_line *line)
{
	return line->seq && log_line_is_sealed(line) && seal_holds(line->text, line->length);
}

json_t *log_line_json(const struct log_line *line)
{
	return json_loadb(line->text, line->length, JSON_REJECT_DUPLICATES, NULL);
}
