/* SPDX-License-Identifier: BSD-2-Clause */
/* Templates and tables. */
#include "audit/page/html.h"

#include <string.h>

void html_text(struct buf *out, const char *text)
{
	struct buf plain = { 0 };

	text_escape(&plain, text, strlen(text));
	for (const char *at = buf_text(&plain); *at;) {
		size_t length = strcspn(at, "&<>\"'");

		buf_add(out, at, length);
		at += length;
		if (*at)
			buf_printf(out, "&#%d;", *at++);
	}
	out->failed |= plain.failed;
	buf_free(&plain);
}

#define PATH_ENDS ":?!}"

json_t *html_find(const json_t *object, const char *path)
{
	size_t length;

	while ((length = strcspn(path, "." PATH_ENDS))) {
		object = json_object_getn(object, path, length);
		path += length + (path[length] == '.');
	}
	return (json_t *)object;
}

bool member_is(const json_t *object, const char *path, const char *text)
{
	const char *value = json_string_value(html_find(object, path));

	return value && strcmp(value, text) == 0;
}

static bool is_set(const json_t *value)
{
	return json_is_true(value) || json_integer_value(value) || json_string_length(value) ||
	       json_array_size(value) || json_object_size(value);
}

/* Just past the brace that closes the form which `at` is in. */
static const char *skip_form(const char *at)
{
	for (size_t depth = 1; *at && depth; at++)
		depth += (size_t)(*at == '{') - (size_t)(*at == '}');
	return at;
}

/* The name need not end in a NUL, and an empty one is the plain format. */
static void add_formatted(struct page *page, const json_t *value, const char *name, size_t length)
{
	for (const struct format *format = page->formats; format->name; format++) {
		if (!strncmp(format->name, name, length) && !format->name[length]) {
			format->add(page, value);
			return;
		}
	}
	page->out->failed = true;
}

/* Returns where the template goes on: inside the form, for a condition that is met. */
static const char *fill_form(struct page *page, const json_t *object, const char *form)
{
	const char *mark = form + strcspn(form, PATH_ENDS), *name = mark + (*mark == ':');
	const json_t *value = html_find(object, form);

	if (*mark != '?' && *mark != '!')
		add_formatted(page, value, name, strcspn(name, "}"));
	else if (is_set(value) == (*mark == '?'))
		return mark + 1;
	return skip_form(mark);
}

void html_fill(struct page *page, const json_t *object, const char *template)
{
	for (const char *at = template; *at;) {
		size_t length = strcspn(at, "{}");

		buf_add(page->out, at, length);
		at += length;
		at = *at == '{' ? fill_form(page, object, at + 1) : at + (*at == '}');
	}
}

void html_say(struct page *page, const char *template)
{
	html_fill(page, page->report, template);
}

void html_drain(struct page *page)
{
	if (page->drain && !page->abandoned)
		page->abandoned = !page->drain(page->out, page->context);
}

void html_table_begin(struct page *page, const struct column *columns)
{
	buf_puts(page->out, "<table><thead><tr>");
	for (const struct column *column = columns; column->title; column++)
		buf_printf(page->out, "<th scope=\"col\">%s</th>", column->title);
	buf_puts(page->out, "</tr></thead><tbody>\n");
}

/* The end tags are optional, and would be a sixth of a long page. */
void html_row(struct page *page, const json_t *row, const struct column *columns)
{
	buf_puts(page->out, "<tr>");
	for (const struct column *column = columns; column->title; column++) {
		buf_puts(page->out, "<td>");
		html_fill(page, row, column->cell);
	}
	buf_putc(page->out, '\n');
	html_drain(page);
}

void html_table_end(struct page *page)
{
	buf_puts(page->out, "</tbody></table>\n");
}

void html_table(struct page *page, const json_t *rows, const struct column *columns)
{
	if (!json_array_size(rows))
		return;
	html_table_begin(page, columns);
	for (size_t i = 0; i < json_array_size(rows); i++)
		html_row(page, json_array_get(rows, i), columns);
	html_table_end(page);
}

bool list_is_whole(const json_t *list)
{
	return json_member_integer(list, "count", 0) <=
	       (int64_t)json_array_size(json_object_get(list, "listed"));
}

void html_list_limit(struct page *page, const json_t *list)
{
	if (!list_is_whole(list))
		html_fill(page, list,
			  "<p><b>These are the first {listed:size} of {count}.</b> {longest_us?The "
			  "longest of all lasted {longest_us:duration}. }A report on a shorter "
			  "period lists the others.</p>\n");
}

bool html_list(struct page *page, const json_t *list, const char *lead,
	       const struct column *columns)
{
	if (!json_member_integer(list, "count", 0))
		return false;
	html_fill(page, list, lead);
	html_list_limit(page, list);
	html_table(page, json_object_get(list, "listed"), columns);
	return true;
}
