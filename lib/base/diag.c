/* SPDX-License-Identifier: BSD-2-Clause */
/* Diagnostics, collected with their place. */
#include "lib/base/diag.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/base/wording.h"

#define SPARE_KINDS 32

static const char *const severity_names[] = {
	[SEVERITY_NOTE] = "note",
	[SEVERITY_WARNING] = "warning",
	[SEVERITY_ERROR] = "error",
};

const char *severity_name(enum severity severity)
{
	return severity_names[severity];
}

static char *escaped_copy(const char *text)
{
	struct buf copy = { 0 };

	buf_puts(&copy, "");
	text_escape(&copy, text, strlen(text));
	if (copy.failed)
		buf_free(&copy);
	return copy.data;
}

static void diag_clear(struct diag *diag)
{
	free(diag->file);
	free(diag->message);
}

/* A flood of one kind must not hide the others. */
static bool has_spare_room(const struct diags *diags, const char *message)
{
	bool room = diags->list.count < DIAG_MAX + SPARE_KINDS;

	for (size_t i = DIAG_MAX - 1; room && i < diags->list.count; i++)
		room = !wording_is_alike(message, diags->list.items[i].message);
	return room;
}

/* A flood of warnings must not hide why a policy was rejected: errors displace them. */
static bool make_room(struct diags *diags, enum severity severity)
{
	struct diag *items = diags->list.items;
	size_t stored = diags->list.count;

	if (stored < DIAG_MAX)
		return true;
	if (severity != SEVERITY_ERROR || diags->errors > DIAG_MAX)
		return false;
	for (size_t i = DIAG_MAX; i-- > 0;) {
		if (items[i].severity == SEVERITY_ERROR)
			continue;
		diag_clear(&items[i]);
		memmove(&items[i], &items[i + 1], (stored - i - 1) * sizeof(*items));
		diags->list.count--;
		diags->dropped++;
		return true;
	}
	return false;
}

static void store(struct diags *diags, enum severity severity, struct place place,
		  const char *message)
{
	struct diag diag = { .severity = severity, .line = place.file ? place.line : 0 };

	if (make_room(diags, severity) || has_spare_room(diags, message)) {
		diag.message = escaped_copy(message);
		diag.file = place.file ? escaped_copy(place.file) : NULL;
	}
	if (diag.message && (diag.file || !place.file) && array_add(&diags->list, diag))
		return;
	diag_clear(&diag);
	diags->dropped++;
}

void diag_vadd(struct diags *diags, enum severity severity, struct place place, const char *format,
	       va_list args)
{
	struct buf message = { 0 };

	diags->errors += severity == SEVERITY_ERROR;
	diags->warnings += severity == SEVERITY_WARNING;
	buf_vprintf(&message, format, args);
	if (message.failed)
		diags->dropped++;
	else
		store(diags, severity, place, buf_text(&message));
	buf_free(&message);
}

void diag_add(struct diags *diags, enum severity severity, struct place place, const char *format,
	      ...)
{
	va_list args;

	va_start(args, format);
	diag_vadd(diags, severity, place, format, args);
	va_end(args);
}

int diag_no_memory(struct diags *diags)
{
	diags->errors++;
	diags->out_of_memory = true;
	return -ENOMEM;
}

static struct place place_of(const struct diag *diag)
{
	return (struct place){ diag->file, diag->line };
}

void diags_merge(struct diags *into, const struct diags *from)
{
	array_for_each(diag, &from->list)
		store(into, diag->severity, place_of(diag), diag->message);
	into->errors += from->errors;
	into->warnings += from->warnings;
	into->dropped += from->dropped;
	into->out_of_memory |= from->out_of_memory;
}

#define DROPPED_FORMAT "%zu more messages are not shown"

static void add_place(const struct diag *diag, struct buf *out)
{
	if (diag->line)
		buf_printf(out, "%s:%u: ", diag->file, diag->line);
	else if (diag->file)
		buf_printf(out, "%s: ", diag->file);
}

void diags_format(const struct diags *diags, struct buf *out)
{
	array_for_each(diag, &diags->list) {
		add_place(diag, out);
		buf_printf(out, "%s: %s\n", severity_name(diag->severity), diag->message);
	}
	if (diags->out_of_memory)
		buf_puts(out, "error: out of memory\n");
	if (diags->dropped)
		buf_printf(out, "note: " DROPPED_FORMAT "\n", diags->dropped);
}

const char *diags_first_error(const struct diags *diags, struct buf *out)
{
	array_for_each(diag, &diags->list) {
		if (diag->severity != SEVERITY_ERROR)
			continue;
		add_place(diag, out);
		buf_puts(out, diag->message);
		if (diags->errors > 1)
			buf_printf(out, " (and %zu more errors)", diags->errors - 1);
		return buf_text(out);
	}
	return "out of memory";
}

/* Takes `message`. */
static json_t *append_json(json_t *array, enum severity severity, struct place place,
			   json_t *message)
{
	json_t *line = place.line ? json_integer(place.line) : json_null();

	return json_append(array, json_pack("{ss ss? so so}", "severity", severity_name(severity),
					    "file", place.file, "line", line, "message", message));
}

json_t *diags_to_json(const struct diags *diags)
{
	json_t *array = json_array();

	array_for_each(diag, &diags->list)
		array = append_json(array, diag->severity, place_of(diag),
				    json_string(diag->message));
	if (diags->out_of_memory)
		array = append_json(array, SEVERITY_ERROR, NOWHERE, json_string("out of memory"));
	if (diags->dropped)
		array = append_json(array, SEVERITY_NOTE, NOWHERE,
				    json_sprintf(DROPPED_FORMAT, diags->dropped));
	return array;
}

/* What a newer writer calls by another name is taken for an error. */
static enum severity severity_from_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(severity_names); i++)
		if (strcmp(name, severity_names[i]) == 0)
			return (enum severity)i;
	return SEVERITY_ERROR;
}

void diags_from_json(struct diags *diags, const json_t *array)
{
	const json_t *item;
	size_t index;

	json_array_foreach(array, index, item) {
		struct place place = {
			.file = json_member_text(item, "file", NULL),
			.line = (uint32_t)json_integer_value(json_object_get(item, "line")),
		};

		diag_add(diags, severity_from_name(json_member_text(item, "severity", "")), place,
			 "%s", json_member_text(item, "message", ""));
	}
}

void diags_free(struct diags *diags)
{
	array_for_each(diag, &diags->list)
		diag_clear(diag);
	array_free(&diags->list);
	*diags = (struct diags){ 0 };
}
