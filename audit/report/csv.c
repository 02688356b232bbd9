/* SPDX-License-Identifier: BSD-2-Clause */
/* Audit records as CSV. */
#include "audit/report/csv.h"

#include <string.h>

#include "lib/base/text.h"

static const struct {
	const char *key;
	bool of_actor;
} columns[] = {
	{ "seq", false },     { "time", false },        { "gen", false },
	{ "type", false },    { "cause", false },       { "uid", true },
	{ "user", true },     { "login_uid", true },    { "reason", false },
	{ "guid", false },    { "host", false },        { "port", false },
	{ "at", false },      { "tenant", false },      { "previous_tenant", false },
	{ "status", false },  { "before", false },      { "after", false },
	{ "seen", false },    { "switch_seen", false }, { "confirmed", false },
	{ "problem", false },
};

/*
 * Whether a formula could start here. Some spreadsheets take wide forms of the signs too, and
 * where the list separator is a semicolon they begin a new cell after one, quotes or not.
 */
static bool starts_formula(const char *text)
{
	static const char *const signs[] = { "=", "+", "-", "@", "\xef\xbc", "\xef\xb9" };

	text += strspn(text, " \"");
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (strncmp(text, signs[i], strlen(signs[i])) == 0)
			return true;
	return false;
}

static void add_cell(struct buf *out, const char *text)
{
	struct buf plain = { 0 };
	const char *start;

	text_escape(&plain, text, strlen(text));
	start = buf_text(&plain);
	buf_putc(out, '"');
	for (const char *at = start; *at; at++) {
		if ((at == start || at[-1] == ';') && starts_formula(at))
			buf_putc(out, '\'');
		if (*at == '"')
			buf_putc(out, '"');
		buf_putc(out, *at);
	}
	buf_putc(out, '"');
	out->failed |= plain.failed;
	buf_free(&plain);
}

static void add_value(struct buf *out, const json_t *value)
{
	struct buf text = { 0 };

	if (json_is_string(value))
		buf_puts(&text, json_string_value(value));
	else if (json_is_integer(value) || json_is_boolean(value))
		buf_add_json(&text, value, JSON_ENCODE_ANY);
	for (size_t i = 0; i < json_array_size(value); i++) {
		const char *item = json_string_value(json_array_get(value, i));

		buf_printf(&text, "%s%s", i ? " " : "", item ? item : "?");
	}
	if (text.length)
		add_cell(out, text.data);
	out->failed |= text.failed;
	buf_free(&text);
}

void csv_add_header(struct buf *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		buf_printf(out, "%s,", columns[i].key);
	buf_puts(out, "log,summary,sudo_user,via\r\n");
}

void csv_add_record(struct buf *out, const json_t *record, const char *log, const char *summary)
{
	const json_t *actor = json_object_get(record, "actor");

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		add_value(out,
			  json_object_get(columns[i].of_actor ? actor : record, columns[i].key));
		buf_putc(out, ',');
	}
	add_cell(out, log);
	buf_putc(out, ',');
	add_cell(out, summary + strspn(summary, " "));
	buf_putc(out, ',');
	add_value(out, json_object_get(actor, "sudo_user"));
	buf_putc(out, ',');
	add_value(out, json_object_get(actor, "via"));
	buf_puts(out, "\r\n");
}
