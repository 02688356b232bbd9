/* SPDX-License-Identifier: BSD-2-Clause */
/* The events of a period, each with who caused it and a few words on what it was. */
#include "audit/loader/loader.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

#define MAX_NAMES 4

/* The records that are events of their own, and the members that say most about each. */
static const struct kind {
	const char *type;
	const char *members[2];
} kinds[] = {
	{ "policy_accepted", { NULL } },
	{ "policy_rejected", { NULL } },
	{ "refused", { "command", "problem" } },
	{ "confirm", { NULL } },
	{ "doubt", { NULL } },
	{ "unfrozen", { NULL } },
	{ "waive", { NULL } },
	{ "waive_link", { NULL } },
	{ "waive_manager", { NULL } },
	{ "isolate", { NULL } },
	{ "release", { NULL } },
	{ "start", { NULL } },
	{ "stop", { NULL } },
	{ "role", { "role" } },
	{ "epoch", { NULL } },
	{ "merge", { NULL } },
	{ "handover", { NULL } },
	{ "key", { "cause" } },
	{ "retention", { NULL } },
	{ "damage", { "message" } },
	{ "alarm", { "message" } },
};

static const struct kind *kind_of(const char *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(type, kinds[i].type) == 0)
			return &kinds[i];
	return NULL;
}

static void add_names(struct buf *out, const char *label, const json_t *names)
{
	size_t count = json_array_size(names);

	if (count)
		buf_printf(out, "%s%s ", out->length ? "; " : "", label);
	for (size_t i = 0; i < count && i < MAX_NAMES; i++) {
		const json_t *name = json_array_get(names, i);

		buf_puts(out, i ? ", " : "");
		buf_puts(out, json_is_string(name) ? json_string_value(name) :
						     json_member_text(name, "name", "?"));
	}
	if (count > MAX_NAMES)
		buf_printf(out, " and %zu more", count - MAX_NAMES);
}

static const char *lapse_in_words(const char *lapse)
{
	if (strcmp(lapse, "other_master") == 0)
		return "another subnet manager had been master";
	return strcmp(lapse, "restored") == 0 ? "the state folder was restored or lost" :
						"the stored state may be behind the fabric";
}

static void describe(struct buf *out, const char *type, const json_t *record)
{
	const struct kind *kind = kind_of(type);
	const json_t *diagnostic;
	size_t i;

	for (i = 0; kind && i < ARRAY_SIZE(kind->members) && kind->members[i]; i++) {
		const char *text = json_member_text(record, kind->members[i], NULL);

		if (text)
			buf_printf(out, "%s%s", out->length ? ": " : "", text);
	}
	if (strcmp(type, "policy_accepted") == 0) {
		add_names(out, json_member_text(record, "base", NULL) ? "changed" : "loaded",
			  json_object_get(record, "files"));
		add_names(out, "removed", json_object_get(record, "removed"));
	}
	if (json_member_true(record, "followed"))
		buf_printf(out, "%smade by another manager at %s", out->length ? "; " : "",
			   json_member_text(record, "made", "an unknown time"));
	if (strcmp(type, "epoch") == 0)
		buf_printf(out, "epoch %lld, of %s",
			   (long long)json_member_integer(record, "epoch", 0),
			   json_member_text(record, "master", "?"));
	if (strcmp(type, "merge") == 0) {
		buf_printf(out, "from %s", json_member_text(record, "from", "?"));
		add_names(out, "kept", json_object_get(record, "kept"));
		add_names(out, "dropped", json_object_get(record, "dropped"));
	}
	if (strcmp(type, "handover") == 0)
		buf_printf(out, "to %s", json_member_text(record, "to", "?"));
	if (strcmp(type, "doubt") == 0)
		buf_puts(out, lapse_in_words(json_member_text(record, "lapse", "")));
	if (strcmp(type, "waive") == 0)
		add_names(out, "ports", json_object_get(record, "ports"));
	if (strcmp(type, "isolate") == 0 || strcmp(type, "release") == 0)
		add_names(out, "hosts", json_object_get(record, "hosts"));
	json_array_foreach(json_object_get(record, "diagnostics"), i, diagnostic)
		if (!out->length && json_member_is(diagnostic, "severity", "error"))
			buf_puts(out, json_member_text(diagnostic, "message", ""));
}

static const char *keep_actor(struct past *past, const json_t *actor)
{
	char *text = json_is_object(actor) ? need(json_dumps(actor, JSON_COMPACT)) : NULL;
	const char *kept = pool_text(&past->texts, text);

	free(text);
	return kept;
}

struct change *change_at(struct past *past, uint32_t number)
{
	return &past->changes.items[number - 1];
}

struct generation_entry {
	struct generation_id id; /* the key in its pool */
	uint32_t change;
	bool followed;
};

/* All managers of a store record each generation. Its maker's record counts, or else the first. */
static void count_once(struct loader *loader, const struct log_line *line, uint32_t number)
{
	struct generation_id id = generation_id_of(line);
	struct generation_entry *entry =
		pool_add(&loader->generations, &id, sizeof(id), sizeof(*entry));
	bool followed = generation_was_followed(line, NULL);

	if (followed && (entry->change || id.number <= loader->first_generation)) {
		change_at(loader->past, number)->repeat = true;
		return;
	}
	if (entry->followed)
		change_at(loader->past, entry->change)->repeat = true;
	entry->change = number;
	entry->followed = followed;
}

uint32_t changes_add(struct loader *loader, const struct history_event *event, const char *type)
{
	json_t *record = event->record ? json_incref(event->record) : log_line_json(&event->line);
	const char *cause = json_member_text(record, "cause", NULL);
	struct past *past = loader->past;
	struct buf detail = { 0 };

	describe(&detail, type, record);
	push(&past->changes,
	     (struct change){
		     .time = event->line.time,
		     .settled = event->line.time,
		     .seq = event->line.seq,
		     .generation = event->line.generation,
		     .log = (uint32_t)event->source,
		     .type = pool_text(&past->texts, type),
		     .cause_text = pool_text(&past->texts, cause),
		     .cause = cause_as_logged(cause),
		     .actor = strcmp(type, "reading") == 0 ?
				      loader->logs[event->source].reader :
				      keep_actor(past, json_object_get(record, "actor")),
		     .reason = pool_text(&past->texts, json_member_text(record, "reason", NULL)),
		     .detail = pool_text(&past->texts, buf_text(&detail)),
	     });
	if (strcmp(type, "policy_accepted") == 0 && past->request.count > 1)
		count_once(loader, &event->line, (uint32_t)past->changes.count);
	buf_free(&detail);
	json_decref(record);
	return (uint32_t)past->changes.count;
}

static void note_crash(struct loader *loader, const struct history_event *event)
{
	struct past *past = loader->past;
	struct change *change = change_at(past, changes_add(loader, event, "crash"));
	char time[TIME_TEXT_SIZE];

	change->detail =
		need(arena_printf(past->arena, "its last record was at %s",
				  time_format(time, loader->logs[event->source].last_time)));
}

/* A new role can also begin a round. Logs without a store list it twice, as they always have. */
static bool began_round(const struct loader *loader, const struct history_event *event)
{
	const struct change *change = past_change(loader->past, loader->round.change);

	return change && change->log == event->source && change->seq == event->line.seq &&
	       replay_epoch(loader->replay)->history;
}

void changes_note(struct loader *loader, const struct history_event *event)
{
	const struct log_line *line = &event->line;
	const json_t *record = event->record;

	if (log_line_is(line, "opened") && loader->logs[event->source].running)
		note_crash(loader, event);
	if (log_line_is(line, "start"))
		loader->logs[event->source].reader =
			keep_actor(loader->past, json_object_get(record, "actor"));
	if (json_member_is(record, "writer", "verify"))
		loader->past->readings += log_line_is(line, "start") &&
					  line->time >= loader->past->request.from &&
					  line->time <= loader->past->to;
	else if (began_round(loader, event) ||
		 (log_line_is(line, "epoch") && !json_member_true(record, "own")))
		return;
	else if (kind_of(line->type) && !json_member_is(record, "severity", "warning"))
		changes_add(loader, event, line->type);
}
