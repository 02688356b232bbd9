/* SPDX-License-Identifier: BSD-2-Clause */
/* JSON results laid out for people. */
#include "cli/common/table.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"

#define MAX_COLUMNS 16
/* One long cell pushes its own line out, not the whole column. */
#define WIDEST_COLUMN 64
#define GAP 2

static bool is_nothing(const json_t *value)
{
	return !value || json_is_null(value) || (json_is_array(value) && !json_array_size(value));
}

void format_value(struct buf *out, const json_t *value)
{
	const json_t *item;
	size_t index;

	if (is_nothing(value)) {
		buf_putc(out, '-');
	} else if (json_is_string(value)) {
		text_escape(out, json_string_value(value), json_string_length(value));
	} else if (json_is_boolean(value)) {
		buf_puts(out, json_is_true(value) ? "yes" : "no");
	} else if (json_is_array(value)) {
		json_array_foreach(value, index, item) {
			buf_puts(out, index ? "," : "");
			format_value(out, item);
		}
	} else {
		buf_add_json(out, value, JSON_COMPACT | JSON_ENSURE_ASCII);
	}
}

void format_hosts(struct buf *out, const json_t *value)
{
	struct buf list = { 0 };

	if (!json_array_size(value)) {
		format_value(out, value);
		return;
	}
	hostlist_of_json(value, SIZE_MAX, &list);
	text_escape(out, buf_text(&list), list.length);
	out->failed |= list.failed;
	buf_free(&list);
}

void format_duration(struct buf *out, const json_t *value)
{
	int64_t duration = json_integer_value(value);
	char text[DURATION_TEXT_SIZE];

	if (!json_is_integer(value))
		format_value(out, value);
	else if (duration < SECOND)
		buf_printf(out, "%.1f ms", (double)duration / MILLISECOND);
	else if (duration < MINUTE)
		buf_printf(out, "%.1f s", (double)duration / SECOND);
	else
		buf_puts(out, duration_format(text, duration));
}

void format_time(struct buf *out, const json_t *value)
{
	char text[TIME_TEXT_SIZE];
	int64_t time;

	if (time_parse(json_string_value(value), &time))
		buf_printf(out, "%.19sZ", time_format(text, time));
	else
		format_value(out, value);
}

static const json_t *cell_value(const struct column *column, const json_t *row)
{
	return column->key ? json_object_get(row, column->key) : row;
}

/* A NULL row is the line of titles. Returns the cell's width. */
static size_t add_cell(struct buf *out, const struct column *column, const json_t *row)
{
	size_t start = out->length;
	size_t width = 0;

	if (!row)
		buf_puts(out, column->title);
	else
		(column->format ? column->format : format_value)(out, cell_value(column, row));
	for (size_t i = start; i < out->length; i++)
		width += (out->data[i] & 0xc0) != 0x80;
	return width;
}

static void measure_row(struct buf *scratch, const struct column *columns, const json_t *row,
			size_t widths[MAX_COLUMNS])
{
	for (size_t i = 0; i < MAX_COLUMNS && columns[i].title; i++) {
		size_t width = add_cell(scratch, &columns[i], row);

		if (width > widths[i] && width <= WIDEST_COLUMN)
			widths[i] = width;
		buf_reset(scratch);
	}
}

static void add_row(struct buf *out, const char *indent, const struct column *columns,
		    const json_t *row, const size_t widths[MAX_COLUMNS])
{
	buf_puts(out, indent);
	for (size_t i = 0; i < MAX_COLUMNS && columns[i].title; i++) {
		size_t width = add_cell(out, &columns[i], row);
		size_t padding = width < widths[i] ? widths[i] - width : 0;

		if (columns[i + 1].title)
			buf_printf(out, "%*s", (int)padding + GAP, "");
	}
	buf_putc(out, '\n');
}

void table_format(struct buf *out, const char *indent, const struct column *columns,
		  const json_t *rows)
{
	size_t widths[MAX_COLUMNS] = { 0 };
	struct buf scratch = { 0 };
	const json_t *row;
	size_t index;

	measure_row(&scratch, columns, NULL, widths);
	json_array_foreach(rows, index, row)
		measure_row(&scratch, columns, row, widths);
	buf_free(&scratch);
	add_row(out, indent, columns, NULL, widths);
	json_array_foreach(rows, index, row)
		add_row(out, indent, columns, row, widths);
}

void fields_format(struct buf *out, const struct column *columns, const json_t *object)
{
	size_t width = 0;

	for (const struct column *column = columns; column->title; column++)
		if (strlen(column->title) > width)
			width = strlen(column->title);
	for (const struct column *column = columns; object && column->title; column++) {
		if (is_nothing(cell_value(column, object)))
			continue;
		buf_printf(out, "%-*s", (int)width + GAP, column->title);
		add_cell(out, column, object);
		buf_putc(out, '\n');
	}
}

void format_lines(struct buf *out, const char *text, size_t size)
{
	for (const char *end = text + size; text < end;) {
		size_t length = 0;

		while (text + length < end && text[length] != '\n' && text[length] != '\t')
			length++;
		text_escape(out, text, length);
		text += length;
		if (text < end)
			buf_putc(out, *text++);
	}
}
