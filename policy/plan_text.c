/* SPDX-License-Identifier: BSD-2-Clause */
/* A plan as text for a terminal. It may have come over the socket, so all of it is escaped. */
#include <string.h>

#include "lib/text.h"
#include "policy/plan.h"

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
	if (!json_equal(json_object_get(port, "tenant_before"),
			json_object_get(port, "tenant_after"))) {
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

void plan_format(const json_t *plan, struct buf *out)
{
	static const struct {
		const char *member;
		const char *heading;
		void (*format)(struct buf *out, const json_t *item);
	} parts[] = {
		{ "files", "Files", format_file },
		{ "partitions", "Partitions", format_partition },
		{ "ports", "Ports", format_port },
		{ "reach", "Reach", format_reach },
		{ "warnings", "Warnings", format_warning },
	};
	size_t ports = json_array_size(json_object_get(plan, "ports"));

	for (size_t p = 0; p < ARRAY_SIZE(parts); p++) {
		const json_t *items = json_object_get(plan, parts[p].member);

		if (json_array_size(items))
			buf_printf(out, "%s:\n", parts[p].heading);
		for (size_t i = 0; i < json_array_size(items); i++) {
			buf_puts(out, "  ");
			parts[p].format(out, json_array_get(items, i));
			buf_putc(out, '\n');
		}
	}
	if (!json_member_true(plan, "changed")) {
		buf_puts(out, "No changes.\n");
		return;
	}
	add_member(out, "Plan ", plan, "id");
	buf_printf(out, ": %zu %s.\n", ports, ports == 1 ? "port changes" : "ports change");
}
