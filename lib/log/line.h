/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One line of the sealed log. Each starts with the same members in the same order,
 *
 *   {"v":1,"seq":N,"time":"...","prev":"...","gen":N,"type":"..."
 *
 * so that following the chain and skipping records need no JSON parser.
 */
#ifndef IBTENANT_LIB_LOG_LINE_H
#define IBTENANT_LIB_LOG_LINE_H

#include <jansson.h>
#include <stdint.h>
#include <string.h>

#include "lib/base/buf.h"
#include "lib/base/clock.h"
#include "lib/base/digest.h"

#define LOG_LINE_START "{\"v\":1,\"seq\":"
#define LOG_TYPE_SIZE 32
#define LOG_MAX_LINE ((size_t)512 << 20)
/* The "prev" of record 1. */
#define LOG_NO_HASH "0000000000000000000000000000000000000000000000000000000000000000"

struct log_line {
	const char *text; /* borrowed; without the newline, and not NUL-terminated */
	size_t length;
	uint64_t seq;
	int64_t time;
	int64_t shift;    /* what a reader of several logs has added to `time`; 0 as parsed */
	const char *prev; /* 64 digits inside `text` */
	uint64_t generation;
	char type[LOG_TYPE_SIZE];
	size_t prefix_length;
};

/* Reads the fixed prefix. False if the text does not start as a record does. */
bool log_line_parse(const char *text, size_t length, struct log_line *line);

/* Readers ask this dozens of times for each line, and nearly all differ in their first letter. */
static inline bool log_line_is(const struct log_line *line, const char *type)
{
	return line->type[0] == type[0] && strcmp(line->type, type) == 0;
}

/* Whether the line is of a type that carries a signature. */
bool log_line_is_sealed(const struct log_line *line);
/*
 * Whether a copy of this line can stand for the log up to it. Anyone can sign a line: only for a
 * number that a log can have, and a sealed type, does the reader come to ask whose key it was.
 */
bool log_line_can_anchor(const struct log_line *line);
/* If the clock was behind the record's time when it was written, gives what the clock read. */
bool log_line_clock(const struct log_line *line, int64_t *clock);
/* A time that a member of the line's record gives, shifted as the line is. False for none. */
bool log_line_time(const struct log_line *line, const json_t *record, const char *member,
		   int64_t *time);
/* The whole record, which the caller frees. NULL if it is not JSON, or when out of memory. */
json_t *log_line_json(const struct log_line *line);

#endif
