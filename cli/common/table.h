/* SPDX-License-Identifier: BSD-2-Clause */
/* JSON results laid out for people, so that a command's two outputs cannot disagree. */
#ifndef IBTENANT_CLI_COMMON_TABLE_H
#define IBTENANT_CLI_COMMON_TABLE_H

#include <jansson.h>

#include "lib/base/buf.h"

typedef void value_formatter(struct buf *out, const json_t *value);

/* Lists of columns end at a NULL title. */
struct column {
	const char *title;
	const char *key;         /* NULL hands the whole row to `format` */
	value_formatter *format; /* NULL for format_value() */
};

/* Text escaped, booleans as yes and no, arrays joined by commas, and "-" for nothing. */
void format_value(struct buf *out, const json_t *value);
/* An array of names, as a host list. */
void format_hosts(struct buf *out, const json_t *value);
/* A number of microseconds. */
void format_duration(struct buf *out, const json_t *value);
/* RFC 3339 text, to the second. */
void format_time(struct buf *out, const json_t *value);

/* Appends a line of titles and an aligned line for each object of `rows`, each after `indent`. */
void table_format(struct buf *out, const char *indent, const struct column *columns,
		  const json_t *rows);
/* Appends one object, a "title  value" line for each column that has a value. */
void fields_format(struct buf *out, const struct column *columns, const json_t *object);

#endif
