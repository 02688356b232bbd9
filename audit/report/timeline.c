/* SPDX-License-Identifier: BSD-2-Clause */
/* The changes of a period, each with the decisions that followed from it. */
#include <string.h>

#include "audit/report/survey.h"
#include "lib/text.h"

#define MAX_FILES 4
#define MAX_MOVES 6

/* The records that are listed, and the members that say most about each. */
static const struct kind {
	const char *type;
	const char *members[2];
} kinds[] = {
	{ "policy_accepted", { NULL } },
	{ "policy_rejected", { NULL } },
	{ "lease", { "action", "tenant" } },
	{ "confirm", { NULL } },
	{ "doubt", { "lapse" } },
	{ "unfrozen", { NULL } },
	{ "waive", { NULL } },
	{ "start", { NULL } },
	{ "stop", { NULL } },
	{ "role", { "role" } },
	{ "key", { "cause" } },
	{ "retention", { NULL } },
	{ "damage", { "message" } },
	{ "alarm", { "message" } },
};

static void add_files(struct buf *out, const char *label, const json_t *files)
{
	size_t count = json_array_size(files);

	if (count)
		buf_printf(out, "%s%s ", out->length ? "; " : "", label);
	for (size_t i = 0; i < count && i < MAX_FILES; i++) {
		const json_t *file = json_array_get(files, i);

		buf_puts(out, i ? ", " : "");
		buf_puts(out, json_is_string(file) ? json_string_value(file) :
						     json_member_text(file, "name", "?"));
	}
	if (count > MAX_FILES)
		buf_printf(out, " and %zu more", count - MAX_FILES);
}

static json_t *detail_of(const struct kind *kind, const json_t *record)
{
	const json_t *diagnostic;
	struct buf text = { 0 };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(kind->members) && kind->members[i]; i++)
		buf_printf(&text, "%s%s", i ? " " : "",
			   json_member_text(record, kind->members[i], ""));
	if (strcmp(kind->type, "policy_accepted") == 0) {
		add_files(&text, json_member_text(record, "base", NULL) ? "changed" : "loaded",
			  json_object_get(record, "files"));
		add_files(&text, "removed", json_object_get(record, "removed"));
	}
	if (strcmp(kind->type, "waive") == 0)
		add_files(&text, "ports", json_object_get(record, "ports"));
	json_array_foreach(json_object_get(record, "diagnostics"), i, diagnostic)
		if (!text.length && !strcmp(json_member_text(diagnostic, "severity", ""), "error"))
			buf_puts(&text, json_member_text(diagnostic, "message", ""));
	return json_take_text(&text);
}

/* Returns the entry, borrowed; NULL when out of memory. */
static json_t *add_entry(struct survey *survey, const struct history_event *event, json_t *detail)
{
	const json_t *record = event->record;
	const struct json_field fields[] = {
		{ "time", json_time(event->line.time) },
		{ "log", json_integer((json_int_t)event->source) },
		{ "seq", json_integer((json_int_t)event->line.seq) },
		{ "generation", json_integer((json_int_t)event->line.generation) },
		{ "type", json_text(event->line.type) },
		{ "cause", json_text(json_member_text(record, "cause", NULL)) },
		{ "actor", member_copy(record, "actor") },
		{ "reason", json_text(json_member_text(record, "reason", NULL)) },
		{ "detail", detail },
		{ "ports", json_integer(0) },
		{ "moves", json_array() },
	};

	if (survey->timeline_count++ >= MAX_LISTED) {
		if (survey->change == json_array_get(survey->timeline, 0))
			survey->change = NULL;
		json_array_remove(survey->timeline, 0);
	}
	survey_append(survey, survey->timeline, json_from_fields(fields, ARRAY_SIZE(fields)));
	return survey->failed ?
		       NULL :
		       json_array_get(survey->timeline, json_array_size(survey->timeline) - 1);
}

static void add_move(struct survey *survey, json_t *moves, const json_t *record)
{
	const char *from = json_member_text(record, "previous_tenant", NULL);
	const char *to = json_member_text(record, "tenant", NULL);
	const char *host = json_member_text(record, "host", json_member_text(record, "guid", "?"));
	const char *cause = json_member_text(record, "cause", "");
	json_t *move;

	/* A subnet manager that has just met a port does not know whose it was before. */
	if (!strcmp(cause, "start") || !strcmp(cause, "failover") || !strcmp(cause, "link up"))
		return;
	if (json_array_size(moves) == MAX_MOVES || !strcmp(from ? from : "", to ? to : ""))
		return;
	move = json_pack("{sososo}", "host", json_text(host), "from", json_text(from), "to",
			 json_text(to));
	for (size_t i = 0; i < json_array_size(moves); i++) {
		if (json_equal(move, json_array_get(moves, i))) {
			json_decref(move);
			return;
		}
	}
	survey_append(survey, moves, move);
}

static void take_decision(struct survey *survey, const struct history_event *event)
{
	json_t *change = survey->change, *ports;

	if (!change || json_member_integer(change, "log", 0) != (int64_t)event->source ||
	    !json_equal(json_object_get(change, "cause"), json_object_get(event->record, "cause")))
		change = survey->change = add_entry(survey, event, json_string(""));
	if (!change)
		return;
	ports = json_object_get(change, "ports");
	json_integer_set(ports, json_integer_value(ports) + 1);
	add_move(survey, json_object_get(change, "moves"), event->record);
}

void timeline_take(struct survey *survey, const struct history_event *event)
{
	const struct log_line *line = &event->line;

	if (log_line_is(line, "decision"))
		take_decision(survey, event);
	/* A round ends with its outcomes. */
	if (log_line_is(line, "stop") ||
	    (log_line_is(line, "outcome") && json_is_array(json_object_get(event->record, "seen"))))
		survey->change = NULL;
	if (strcmp(json_member_text(event->record, "severity", ""), "warning") == 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		json_t *entry;

		if (!log_line_is(line, kinds[i].type))
			continue;
		entry = add_entry(survey, event, detail_of(&kinds[i], event->record));
		if (log_line_is(line, "policy_accepted"))
			survey->change = entry;
	}
}
