/* SPDX-License-Identifier: BSD-2-Clause */
/* A plan as text for a terminal. It may have come over the socket, so all of it is escaped. */
#include <string.h>

#include "lib/base/text.h"
#include "policy/plan.h"

#define MAX_NAMES_SHOWN 8

static void add_text(struct buf *out, const char *before, const char *text)
{
	buf_puts(out, before);
	text_escape(out, text ? text : "", text ? strlen(text) : 0);
}

static void add_member(struct buf *out, const char *before, const json_t *object, const char *key)
{
	add_text(out, before, json_member_text(object, key, "none"));
}

static void add_each(struct buf *out, const char *before, const json_t *object, const char *key)
{
	const json_t *array = json_object_get(object, key);

	for (size_t i = 0; i < json_array_size(array); i++)
		add_text(out, before, json_string_value(json_array_get(array, i)));
}

static void format_file(struct buf *out, const json_t *file)
{
	add_member(out, "", file, "change");
	add_member(out, " ", file, "name");
}

static void format_partition(struct buf *out, const json_t *partition)
{
	add_member(out, "", partition, "change");
	add_member(out, " ", partition, "kind");
	add_member(out, " ", partition, "name");
	add_member(out, " (", partition, "pkey");
	buf_puts(out, json_array_size(json_object_get(partition, "settings")) ? "):" : ")");
	add_each(out, " ", partition, "settings");
}

static void format_port(struct buf *out, const json_t *port)
{
	const json_t *old_first = json_array_get(json_object_get(port, "before"), 0);
	const json_t *new_first = json_array_get(json_object_get(port, "after"), 0);

	add_member(out, "", port, "name");
	if (json_member_text(port, "at", NULL))
		add_member(out, " at ", port, "at");
	buf_putc(out, ':');
	if (plan_port_moves(port)) {
		add_member(out, " tenant ", port, "tenant_before");
		add_member(out, " -> ", port, "tenant_after");
		buf_putc(out, ',');
	}
	buf_puts(out, " keys");
	add_each(out, " -", port, "lost");
	add_each(out, " +", port, "gained");
	if (!json_equal(old_first, new_first))
		add_text(out, ", index 0 is ", json_string_value(new_first));
}

static void format_reach(struct buf *out, const json_t *reach)
{
	bool gained = !strcmp(json_member_text(reach, "change", ""), "gained");

	add_member(out, "", reach, "tenant");
	add_member(out, gained ? " gains reach to " : " loses reach to ", reach, "other");
}

static void format_warning(struct buf *out, const json_t *warning)
{
	add_text(out, "", json_string_value(warning));
}

static void format_host(struct buf *out, const json_t *move)
{
	int64_t ports = json_member_integer(move, "ports", 0);

	add_member(out, "", move, "host");
	add_member(out, ": tenant ", move, "tenant_before");
	add_member(out, " -> ", move, "tenant_after");
	buf_printf(out, " (%lld port%s)", (long long)ports, plural(ports));
}

static void add_uncovered(struct buf *out, const json_t *assertion, const char *side)
{
	const json_t *names = json_object_get(json_object_get(assertion, "uncovered"), side);
	size_t count = json_array_size(names);

	if (count)
		buf_printf(out, "\n    no longer in '%s':", side);
	for (size_t i = 0; i < count && i < MAX_NAMES_SHOWN; i++)
		add_text(out, " ", json_string_value(json_array_get(names, i)));
	if (count > MAX_NAMES_SHOWN)
		buf_printf(out, " and %zu more", count - MAX_NAMES_SHOWN);
}

static void format_assertion(struct buf *out, const json_t *assertion)
{
	const char *before = json_member_text(assertion, "before", NULL);
	const char *after = json_member_text(assertion, "after", NULL);
	bool same_words = before && after && !strcmp(before, after);

	add_member(out, "", assertion, "change");
	add_member(out, " ", assertion, "kind");
	add_member(out, " \"", assertion, "name");
	buf_putc(out, '"');
	if (before && !same_words)
		add_text(out, "\n    was: ", before);
	if (after)
		add_text(out, same_words ? "\n    still: " : "\n    now: ", after);
	add_uncovered(out, assertion, "from");
	add_uncovered(out, assertion, "to");
}

static void add_part(struct buf *out, const char *heading, const json_t *items,
		     void (*format)(struct buf *out, const json_t *item))
{
	if (json_array_size(items))
		buf_printf(out, "%s:\n", heading);
	for (size_t i = 0; i < json_array_size(items); i++) {
		buf_puts(out, "  ");
		format(out, json_array_get(items, i));
		buf_putc(out, '\n');
	}
}

void plan_format_comparison(const json_t *comparison, struct buf *out)
{
	json_t *staying = json_array(), *port;
	size_t i;

	json_array_foreach(json_object_get(comparison, "ports"), i, port)
		if (!plan_port_moves(port))
			staying = json_append(staying, json_incref(port));
	out->failed |= !staying;
	add_part(out, "Assertions", json_object_get(comparison, "assertions"), format_assertion);
	add_part(out, "Reach", json_object_get(comparison, "reach"), format_reach);
	add_part(out, "Partitions", json_object_get(comparison, "partitions"), format_partition);
	add_part(out, "Hosts", json_object_get(comparison, "hosts"), format_host);
	add_part(out, "Ports", staying, format_port);
	add_part(out, "Warnings", json_object_get(comparison, "warnings"), format_warning);
	json_decref(staying);
}

void plan_format(const json_t *plan, struct buf *out)
{
	size_t ports = json_array_size(json_object_get(plan, "ports"));

	add_part(out, "Files", json_object_get(plan, "files"), format_file);
	add_part(out, "Partitions", json_object_get(plan, "partitions"), format_partition);
	add_part(out, "Ports", json_object_get(plan, "ports"), format_port);
	add_part(out, "Reach", json_object_get(plan, "reach"), format_reach);
	add_part(out, "Warnings", json_object_get(plan, "warnings"), format_warning);
	if (!json_member_true(plan, "changed")) {
		buf_puts(out, "No changes.\n");
		return;
	}
	add_member(out, "Plan ", plan, "id");
	buf_printf(out, ": %zu %s.\n", ports, ports == 1 ? "port changes" : "ports change");
}
