/* SPDX-License-Identifier: BSD-2-Clause */
/* Sorts a plan's summary by tenant, and words it. */
#include "policy/plan/tenants_text.h"

#include "lib/base/array.h"
#include "lib/base/text.h"
#include "policy/plan.h"
#include "policy/plan/phrases.h"

#define NO_TENANT "(no tenant)"
#define WIDEST_NAME 24

/* In the order of a tenant's lines. */
enum event {
	COMES_OR_GOES,
	GAINS_HOSTS,
	LOSES_HOSTS,
	GETS_NEW_CARDS,
	DROPS_OLD_CARDS,
	CHANGES_KEYS,
};

struct line {
	const char *tenant; /* NULL for none */
	enum event event;
	size_t position;
	const json_t *item; /* a partition for COMES_OR_GOES, and else a group of the summary */
};

struct lines ARRAY_OF(struct line);

static int compare_tenants(const struct line *a, const struct line *b)
{
	if (!a->tenant || !b->tenant)
		return COMPARE(!a->tenant, !b->tenant);
	return name_compare(a->tenant, b->tenant);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;
	int order = compare_tenants(a, b);

	if (!order)
		order = COMPARE(a->event, b->event);
	return order ? order : COMPARE(a->position, b->position);
}

static void list_lines(const json_t *plan, struct lines *lines)
{
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(plan, "partitions"), i, item)
		if (json_member_is(item, "kind", "tenant") &&
		    !json_member_is(item, "change", "changed"))
			array_add(lines, (struct line){ json_member_text(item, "name", ""),
							COMES_OR_GOES, i, item });
	json_array_foreach(json_object_get(plan, "summary"), i, item) {
		const char *before = json_member_text(item, "tenant_before", NULL);
		const char *after = json_member_text(item, "tenant_after", NULL);
		bool moves = plan_port_moves(item);

		if (json_member_is(item, "cards", "new")) {
			array_add(lines, (struct line){ after, GETS_NEW_CARDS, i, item });
			continue;
		}
		if (json_member_is(item, "cards", "old")) {
			array_add(lines, (struct line){ before, DROPS_OLD_CARDS, i, item });
			continue;
		}
		if (!moves)
			array_add(lines, (struct line){ after, CHANGES_KEYS, i, item });
		if (moves && after)
			array_add(lines, (struct line){ after, GAINS_HOSTS, i, item });
		if (moves && before)
			array_add(lines, (struct line){ before, LOSES_HOSTS, i, item });
	}
	array_sort(lines, compare_lines);
}

/* A tenant's own key needs no name. */
static void add_keys(struct buf *out, const json_t *group, const char *member, const char *sign)
{
	const json_t *key;
	size_t i;

	json_array_foreach(json_object_get(group, member), i, key) {
		const char *name = json_member_text(key, "partition", NULL);

		add_member(out, sign, key, "pkey");
		if (name && !json_member_is(group, "tenant_before", name) &&
		    !json_member_is(group, "tenant_after", name)) {
			add_text(out, " (", name);
			buf_putc(out, ')');
		}
	}
}

static void add_group(struct buf *out, const struct line *line)
{
	static const char *const verbs[] = {
		[GAINS_HOSTS] = "gains ",
		[LOSES_HOSTS] = "loses ",
		[GETS_NEW_CARDS] = "replaces the cards of ",
		[DROPS_OLD_CARDS] = "drops the replaced cards of ",
		[CHANGES_KEYS] = "on ",
	};
	const json_t *group = line->item;
	int64_t ports = json_member_integer(group, "ports", 0);

	add_names(out, verbs[line->event], json_object_get(group, "hosts"));
	buf_printf(out, " (%lld port%s)", (long long)ports, plural(ports));
	if (line->event == GAINS_HOSTS && json_member_text(group, "tenant_before", NULL))
		add_member(out, " from ", group, "tenant_before");
	/* The line of the tenant that gains them has their keys. */
	if (line->event == LOSES_HOSTS && json_member_text(group, "tenant_after", NULL)) {
		add_member(out, " to ", group, "tenant_after");
		return;
	}
	/* A tenant that only gets a new name keeps its keys. */
	if (json_array_size(json_object_get(group, "lost")) ||
	    json_array_size(json_object_get(group, "gained")))
		buf_putc(out, ':');
	add_keys(out, group, "lost", " -");
	add_keys(out, group, "gained", " +");
	if (line->event == CHANGES_KEYS && json_member_text(group, "index0", NULL))
		add_member(out, " with index 0 now ", group, "index0");
}

static size_t name_width(const struct lines *lines)
{
	size_t width = 0;

	array_for_each(line, lines) {
		size_t length = strlen(line->tenant ? line->tenant : NO_TENANT);

		if (length > width && length <= WIDEST_NAME)
			width = length;
	}
	return width;
}

static void add_label(struct buf *out, const char *name, size_t width)
{
	size_t length = strlen(name);

	add_text(out, "\n  ", name);
	buf_printf(out, "%*s  ", (int)(length < width ? width - length : 0), "");
}

void add_tenants(struct buf *out, const json_t *plan)
{
	struct lines lines = { 0 };
	size_t width;

	list_lines(plan, &lines);
	width = name_width(&lines);
	buf_puts(out, lines.count ? "Tenants:" : "");
	array_for_each(line, &lines) {
		if (line == lines.items || compare_tenants(line - 1, line))
			add_label(out, line->tenant ? line->tenant : NO_TENANT, width);
		else if (line[-1].event == COMES_OR_GOES)
			buf_puts(out, "; ");
		else
			add_label(out, "", width);
		if (line->event == COMES_OR_GOES) {
			add_member(out, "", line->item, "change");
			add_member(out, " (", line->item, "pkey");
			buf_putc(out, ')');
		} else {
			add_group(out, line);
		}
	}
	buf_puts(out, lines.count ? "\n" : "");
	out->failed |= lines.failed;
	array_free(&lines);
}
