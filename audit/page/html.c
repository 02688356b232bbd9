/* SPDX-License-Identifier: BSD-2-Clause */
/* Text, times and tables for the report's page. */
#include "audit/page/html.h"

#include <string.h>

#define MAX_NAMES_SHOWN 12
#define DATE_LENGTH 10
#define CLOCK_LENGTH 8

void html_text(struct buf *out, const char *text)
{
	struct buf plain = { 0 };

	text_escape(&plain, text, strlen(text));
	for (const char *at = buf_text(&plain); *at; at++)
		if (strchr("&<>\"'", *at))
			buf_printf(out, "&#%d;", *at);
		else
			buf_putc(out, *at);
	out->failed |= plain.failed;
	buf_free(&plain);
}

void html_value(struct buf *out, const json_t *value)
{
	size_t count = json_array_size(value);

	if (json_is_integer(value))
		buf_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	else if (json_string_length(value))
		html_text(out, json_string_value(value));
	else if (!count)
		buf_puts(out, "&ndash;");
	for (size_t i = 0; i < count && i < MAX_NAMES_SHOWN; i++) {
		const char *name = json_string_value(json_array_get(value, i));

		buf_puts(out, i ? ", " : "");
		html_text(out, name ? name : "?");
	}
	if (count > MAX_NAMES_SHOWN)
		buf_printf(out, " and %zu more", count - MAX_NAMES_SHOWN);
}

static void html_time(struct buf *out, const char *time)
{
	char text[TIME_TEXT_SIZE];
	int64_t parsed;

	if (!time || !time_parse(time, &parsed)) {
		buf_puts(out, "&ndash;");
		return;
	}
	time_format(text, parsed);
	buf_printf(out, "<time datetime=\"%s\">%.*s %.*s</time>", text, DATE_LENGTH, text,
		   CLOCK_LENGTH, text + DATE_LENGTH + 1);
}

void html_duration(struct buf *out, int64_t duration)
{
	char text[DURATION_TEXT_SIZE];

	buf_printf(out, "<span class=\"whole\">%s</span>", report_duration(text, duration));
}

void cell_time(struct page *page, const json_t *row, const char *key)
{
	html_time(page->out, json_member_text(row, key, NULL));
}

void cell_duration(struct page *page, const json_t *row, const char *key)
{
	html_duration(page->out, json_member_integer(row, key, 0));
	if (json_is_null(json_object_get(row, "until")))
		buf_puts(page->out, "<br><small>not over at the end</small>");
}

void cell_result(struct page *page, const json_t *row, const char *key)
{
	const char *result = json_member_text(row, key, "");
	const char *tone = "plain";

	if (!strcmp(result, "pass") || !strcmp(result, "holds"))
		tone = "good";
	else if (!strcmp(result, "fail") || !strcmp(result, "broken"))
		tone = "bad";
	buf_printf(page->out, "<span class=\"tag %s\">", tone);
	html_text(page->out, result);
	buf_puts(page->out, "</span>");
}

void html_table(struct page *page, const json_t *rows, const struct column *columns)
{
	struct buf *out = page->out;
	const json_t *row;
	size_t i;

	buf_puts(out, "<table><thead><tr>");
	for (const struct column *column = columns; column->title; column++)
		buf_printf(out, "<th scope=\"col\">%s</th>", column->title);
	buf_puts(out, "</tr></thead><tbody>\n");
	json_array_foreach(rows, i, row) {
		buf_puts(out, "<tr>");
		for (const struct column *column = columns; column->title; column++) {
			buf_puts(out, "<td>");
			if (column->cell)
				column->cell(page, row, column->key);
			else
				html_value(out, json_object_get(row, column->key));
			buf_puts(out, "</td>");
		}
		buf_puts(out, "</tr>\n");
	}
	buf_puts(out, "</tbody></table>\n");
}
