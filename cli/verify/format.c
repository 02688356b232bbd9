/* SPDX-License-Identifier: BSD-2-Clause */
/* Words the result of a verification for people. */
#include <string.h>

#include "cli/common/table.h"
#include "cli/verify/verify.h"
#include "lib/base/text.h"

#define MAX_LINES_OF_A_KIND 20
#define MAX_LIST_LENGTH 400

/* A host list, cut where it grows too long to read. */
static void put_names(struct buf *out, const json_t *names)
{
	struct buf list = { 0 };

	format_hosts(&list, names);
	buf_printf(out, "%.*s", MAX_LIST_LENGTH, buf_text(&list));
	if (list.length > MAX_LIST_LENGTH)
		buf_printf(out, "... (%zu in all; --json lists them)", json_array_size(names));
	out->failed |= list.failed;
	buf_free(&list);
}

static void put_key(struct buf *out, const json_t *key)
{
	const json_t *full = json_object_get(key, "full"),
		     *limited = json_object_get(key, "limited");
	const char *name = json_member_text(key, "name", NULL);

	buf_printf(out, "key %s%s%s\n", json_member_text(key, "pkey", ""), name ? " " : "",
		   name ? name : "");
	if (json_array_size(full)) {
		buf_puts(out, "  full, reach every member:    ");
		put_names(out, full);
		buf_putc(out, '\n');
	}
	if (json_array_size(limited)) {
		buf_puts(out, "  limited, reach full members: ");
		put_names(out, limited);
		buf_putc(out, '\n');
	}
}

/* Items with the same message share a line: {kind: {message: [item]}}, in order of appearance. */
static json_t *group_items(const json_t *items)
{
	json_t *kinds = json_object(), *item;
	size_t i;

	json_array_foreach(items, i, item) {
		const char *kind = json_member_text(item, "kind", "");
		const char *message = json_member_text(item, "message", "");
		json_t *messages;

		if (!json_object_get(kinds, kind))
			json_object_set_new(kinds, kind, json_object());
		messages = json_object_get(kinds, kind);
		if (!json_object_get(messages, message))
			json_object_set_new(messages, message, json_array());
		if (json_array_append(json_object_get(messages, message), item)) {
			json_decref(kinds);
			return NULL;
		}
	}
	return kinds;
}

static void put_subjects(struct buf *out, const json_t *items)
{
	const char *at = json_member_text(json_array_get(items, 0), "at", NULL);
	json_t *names = json_array(), *item;
	size_t i;

	json_array_foreach(items, i, item)
		if (json_member_text(item, "name", NULL))
			names = json_append(names, json_incref(json_object_get(item, "name")));
	out->failed |= !names;
	if (json_array_size(names)) {
		put_names(out, names);
		if (at && json_array_size(names) == 1)
			buf_printf(out, " at %s", at);
		buf_puts(out, ": ");
	}
	json_decref(names);
}

static void put_items(struct buf *out, const json_t *items, const char *label, enum colour colour)
{
	json_t *kinds = group_items(items), *messages, *group;
	const char *kind, *message;

	out->failed |= !kinds;
	json_object_foreach(kinds, kind, messages) {
		size_t lines = 0;

		json_object_foreach(messages, message, group) {
			if (lines++ == MAX_LINES_OF_A_KIND)
				break;
			cli_paint(out, colour, label);
			if (strcmp(kind, "reach") != 0)
				put_subjects(out, group);
			buf_printf(out, "%s\n", message);
		}
		if (lines > MAX_LINES_OF_A_KIND)
			buf_printf(out, "... and %zu more of this kind; --json lists them all\n",
				   json_object_size(messages) - MAX_LINES_OF_A_KIND);
	}
	json_decref(kinds);
}

void verify_format(struct buf *out, const json_t *result, bool show_reach)
{
	const json_t *findings = json_object_get(result, "findings");
	const json_t *read = json_object_get(result, "read");
	size_t count = json_array_size(findings), i;
	json_t *key;

	if (show_reach) {
		json_array_foreach(json_object_get(result, "reach"), i, key)
			put_key(out, key);
		buf_putc(out, '\n');
	}
	put_items(out, findings, "finding: ", COLOUR_RED);
	put_items(out, json_object_get(result, "warnings"), "warning: ", COLOUR_YELLOW);
	buf_printf(out, "Read the keys of %lld ports and %lld switch ports",
		   (long long)json_member_integer(read, "ports", 0),
		   (long long)json_member_integer(read, "switch_ports", 0));
	if (json_member_integer(read, "qos_tables", 0))
		buf_printf(out, ", and %lld QoS tables",
			   (long long)json_member_integer(read, "qos_tables", 0));
	if (count)
		buf_printf(out, ": %zu finding%s.\n", count, plural((int64_t)count));
	else if (json_member_text(result, "policy", NULL))
		buf_puts(out, ": all are as the policy says.\n");
	else
		buf_puts(out, ", with no policy to compare them with.\n");
}
