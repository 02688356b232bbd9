/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns each port's stints into the events that lead from one to the next. */
#include "audit/export/port_lines.h"

#include <stdlib.h>
#include <string.h>

#include "audit/report/lists.h"

struct event {
	const char *time; /* all have one width, so they sort as text */
	size_t order;
	json_t *line;
};

struct events ARRAY_OF(struct event);

static json_t *add_event(struct events *events, const char *type, const json_t *stint,
			 const char *end)
{
	size_t order = events->count;
	json_t *line =
		need(json_pack("{ss sO sO}", "type", type, "time", json_object_get(stint, end),
			       "guid", json_object_get(stint, "guid")));

	push(events, (struct event){ json_member_text(stint, end, ""), order, line });
	return line;
}

static json_t *copy(json_t *line, const json_t *stint, const char *member)
{
	put(line, member, json_incref(json_object_get(stint, member)));
	return line;
}

static bool differs(const json_t *a, const json_t *b, const char *member)
{
	return !json_equal(json_object_get(a, member), json_object_get(b, member));
}

/* A round that the period's end cuts leaves a stint open, though another follows it. */
static bool goes_on(const json_t *stint, const json_t *next)
{
	const json_t *until = json_object_get(stint, "until");

	return stint && next && !differs(stint, next, "guid") &&
	       (json_is_null(until) || json_equal(until, json_object_get(next, "from")));
}

static void add_reading(struct events *events, const json_t *before, const json_t *stint)
{
	static const char *const members[] = { "confirmed", "seen", "other_keys" };
	json_t *found = json_object_get(stint, "drift_found"), *line;
	bool is_new = differs(before, stint, "keys") || differs(before, stint, "drift_found");

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		is_new |= differs(before, stint, members[i]);
	if (!is_new)
		return;
	line = add_event(events, json_is_string(found) ? "drift" : "read", stint, "from");
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		copy(line, stint, members[i]);
	if (json_is_string(found))
		put(line, "found", json_incref(found));
}

/* `before` is NULL unless the port was the tenant's just before. */
static void add_start(struct events *events, const json_t *before, const json_t *stint)
{
	bool present = json_member_true(stint, "present");

	if (differs(before, stint, "present")) {
		json_t *line = add_event(events, present ? "assigned" : "offline", stint, "from");

		copy(copy(line, stint, "port"), stint, "keys");
		before = NULL;
	}
	if (before && differs(before, stint, "port") && json_member_text(stint, "port", NULL))
		copy(add_event(events, "renamed", stint, "from"), stint, "port");
	/* The first release's line types are about ports on the fabric alone. */
	if (before && differs(before, stint, "keys")) {
		json_t *line = add_event(events, present ? "decided" : "offline", stint, "from");

		copy(present ? line : copy(line, stint, "port"), stint, "keys");
	}
	if (present)
		add_reading(events, before, stint);
}

/* `after` is NULL unless the port stays the tenant's. */
static void add_end(struct events *events, const json_t *stint, const json_t *after)
{
	const json_t *timed = after ? after : stint;
	const char *end = after ? "from" : "until";

	if (!json_member_text(timed, end, NULL))
		return;
	if (json_member_true(stint, "present") && !json_member_true(after, "present"))
		put(add_event(events, "removed", timed, end), "owned", json_boolean(after));
	else if (!after)
		add_event(events, "released", timed, end);
}

static int compare_events(const void *first, const void *second)
{
	const struct event *a = first, *b = second;
	int by_time = strcmp(a->time, b->time);

	return by_time ? by_time : COMPARE(a->order, b->order);
}

json_t *port_lines(const json_t *stints)
{
	const json_t *stint, *before = NULL;
	json_t *lines = need(json_array());
	struct events events = { 0 };
	size_t i;

	json_array_foreach(stints, i, stint) {
		const json_t *next = json_array_get(stints, i + 1);
		bool stays = goes_on(stint, next);

		add_start(&events, before, stint);
		add_end(&events, stint, stays ? next : NULL);
		before = stays ? stint : NULL;
	}
	array_sort(&events, compare_events);
	array_for_each(event, &events)
		append(lines, event->line);
	array_free(&events);
	return lines;
}
