/* SPDX-License-Identifier: BSD-2-Clause */
/* A plan as text for a terminal. It may have come over the socket, so all of it is escaped. */
#include <string.h>

#include "lib/base/array.h"
#include "lib/base/text.h"
#include "policy/plan.h"
#include "policy/plan/phrases.h"
#include "policy/plan/tenants_text.h"

#define MAX_NAMES_SHOWN 8

static void add_each(struct buf *out, const char *before, const json_t *object, const char *key)
{
	const json_t *array = json_object_get(object, key);

	for (size_t i = 0; i < json_array_size(array); i++)
		add_text(out, before, json_string_value(json_array_get(array, i)));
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

static void format_keys(struct buf *out, const json_t *port)
{
	const json_t *old_first = json_array_get(json_object_get(port, "before"), 0);
	const json_t *new_first = json_array_get(json_object_get(port, "after"), 0);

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

static void format_port(struct buf *out, const json_t *port)
{
	add_member(out, "", port, "name");
	if (json_member_text(port, "at", NULL))
		add_member(out, " at ", port, "at");
	buf_putc(out, ':');
	format_keys(out, port);
}

static void format_warning(struct buf *out, const json_t *warning)
{
	add_text(out, "", json_string_value(warning));
}

static void format_move(struct buf *out, const json_t *move)
{
	int64_t ports = json_member_integer(move, "ports", 0);

	add_member(out, " tenant ", move, "tenant_before");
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
	add_heading(out, heading, items ? items : json_null());
	for (size_t i = 0; i < json_array_size(items); i++) {
		buf_puts(out, "  ");
		format(out, json_array_get(items, i));
		buf_putc(out, '\n');
	}
}

/* Items that `format` words alike share a line, which starts with their names. */
static void add_alike(struct buf *out, const char *heading, const json_t *items,
		      const char *name_member, void (*format)(struct buf *out, const json_t *item))
{
	json_t *lines = json_object(), *item;
	struct buf text = { 0 };
	const char *line;
	size_t i;

	json_array_foreach(items, i, item) {
		buf_reset(&text);
		format(&text, item);
		lines = json_group_under(lines, buf_text(&text),
					 json_object_get(item, name_member));
		out->failed |= text.failed;
	}
	add_heading(out, heading, lines);
	json_object_foreach(lines, line, item) {
		add_names(out, "  ", item);
		buf_printf(out, ":%s\n", line);
	}
	json_decref(lines);
	buf_free(&text);
}

static int compare_ports(const void *a, const void *b)
{
	return name_compare(json_member_text(*(json_t *const *)a, "name", ""),
			    json_member_text(*(json_t *const *)b, "name", ""));
}

static void add_ports(struct buf *out, const json_t *ports)
{
	struct ARRAY_OF(json_t *) sorted = { 0 };
	json_t *port, *list = json_array();
	size_t i;

	json_array_foreach(ports, i, port)
		array_add(&sorted, port);
	array_sort(&sorted, compare_ports);
	array_for_each(item, &sorted)
		list = json_append(list, json_incref(*item));
	out->failed |= sorted.failed || !list;
	add_part(out, "Ports", list, format_port);
	json_decref(list);
	array_free(&sorted);
}

static void add_files(struct buf *out, const json_t *files)
{
	json_t *groups = json_object(), *item;
	const char *change;
	size_t i;

	json_array_foreach(files, i, item)
		groups = json_group_under(groups, json_member_text(item, "change", ""),
					  json_object_get(item, "name"));
	add_heading(out, "Files", groups);
	json_object_foreach(groups, change, item) {
		add_text(out, "  ", change);
		add_names(out, " ", item);
		buf_putc(out, '\n');
	}
	json_decref(groups);
}

/* Tenants that gain or lose the same reach share a line. */
static void add_reach(struct buf *out, const json_t *reach, const char *change, const char *verb)
{
	json_t *others = json_object(), *lines = json_object(), *item;
	struct buf text = { 0 };
	const char *key;
	size_t i;

	json_array_foreach(reach, i, item)
		if (json_member_is(item, "change", change))
			others = json_group_under(others, json_member_text(item, "tenant", ""),
						  json_object_get(item, "other"));
	json_object_foreach(others, key, item) {
		json_t *tenant = json_string(key);

		buf_reset(&text);
		add_names(&text, "", item);
		lines = json_group_under(lines, buf_text(&text), tenant);
		out->failed |= text.failed;
		json_decref(tenant);
	}
	json_object_foreach(lines, key, item) {
		add_names(out, "  ", item);
		buf_printf(out, " %s%s reach to %s\n", verb, json_array_size(item) == 1 ? "s" : "",
			   key);
	}
	out->failed |= !others || !lines;
	json_decref(others);
	json_decref(lines);
	buf_free(&text);
}

static void add_all_reach(struct buf *out, const json_t *reach)
{
	add_heading(out, "Reach", reach ? reach : json_null());
	add_reach(out, reach, "gained", "gain");
	add_reach(out, reach, "lost", "lose");
}

/* All of a setting's lines but the name, which follows the first word. */
static void describe_setting(struct buf *out, const json_t *setting, bool with_effect)
{
	const json_t *users = json_object_get(setting, "used_by");

	add_member(out, "", setting, "section");
	add_member(out, ": ", setting, "setting");
	add_member(out, " ", setting, "before");
	add_member(out, " -> ", setting, "after");
	if (json_array_size(users)) {
		add_names(out, " (used by ", users);
		buf_putc(out, ')');
	}
	if (with_effect && json_member_text(setting, "effect", NULL))
		add_member(out, "\n    ", setting, "effect");
}

/* Sections with the same change share a line. */
static void add_settings(struct buf *out, const json_t *settings, bool with_effects)
{
	json_t *lines = json_object(), *item;
	struct buf text = { 0 };
	const char *line;
	size_t i;

	json_array_foreach(settings, i, item) {
		buf_reset(&text);
		describe_setting(&text, item, with_effects);
		lines = json_group_under(lines, buf_text(&text), json_object_get(item, "name"));
		out->failed |= text.failed;
	}
	add_heading(out, "Settings", lines);
	json_object_foreach(lines, line, item) {
		int section = (int)strcspn(line, ":");

		buf_printf(out, "  %.*s", section, line);
		if (json_is_string(json_array_get(item, 0)))
			add_names(out, " ", item);
		buf_printf(out, "%s\n", line + section);
	}
	json_decref(lines);
	buf_free(&text);
}

void plan_format_comparison(const json_t *comparison, struct buf *out)
{
	json_t *staying = json_array(), *port;
	size_t i;

	json_array_foreach(json_object_get(comparison, "ports"), i, port)
		if (!plan_port_moves(port))
			staying = json_append(staying, json_incref(port));
	out->failed |= !staying;
	add_part(out, "Warnings", json_object_get(comparison, "warnings"), format_warning);
	add_part(out, "Assertions", json_object_get(comparison, "assertions"), format_assertion);
	add_all_reach(out, json_object_get(comparison, "reach"));
	add_part(out, "Partitions", json_object_get(comparison, "partitions"), format_partition);
	add_settings(out, json_object_get(comparison, "settings"), false);
	add_alike(out, "Hosts", json_object_get(comparison, "hosts"), "host", format_move);
	add_alike(out, "Ports", staying, "name", format_keys);
	json_decref(staying);
}

/* A tenant's coming and going is under Tenants, and any partition's changes are under Settings. */
static void add_other_partitions(struct buf *out, const json_t *partitions)
{
	json_t *others = json_array(), *partition;
	size_t i;

	json_array_foreach(partitions, i, partition)
		if (!json_member_is(partition, "change", "changed") &&
		    !json_member_is(partition, "kind", "tenant"))
			others = json_append(others, json_incref(partition));
	out->failed |= !others;
	add_part(out, "Partitions", others, format_partition);
	json_decref(others);
}

void plan_format_changes(const json_t *plan, struct buf *out)
{
	add_part(out, "Warnings", json_object_get(plan, "warnings"), format_warning);
	add_files(out, json_object_get(plan, "files"));
	add_part(out, "Assertions", json_object_get(plan, "assertions"), format_assertion);
	add_tenants(out, plan);
	add_other_partitions(out, json_object_get(plan, "partitions"));
	add_settings(out, json_object_get(plan, "settings"), true);
	add_all_reach(out, json_object_get(plan, "reach"));
	add_ports(out, json_object_get(plan, "ports"));
}

static void add_totals(struct buf *out, const json_t *plan)
{
	const json_t *summary = json_object_get(plan, "summary"), *group;
	size_t counts[] = { summary ? 0 : json_array_size(json_object_get(plan, "ports")),
			    json_array_size(json_object_get(plan, "settings")),
			    json_array_size(json_object_get(plan, "assertions")) };
	static const char *const nouns[] = { "port", "setting", "assertion" };
	size_t total = 0, i;

	json_array_foreach(summary, i, group)
		counts[0] += (size_t)json_member_integer(group, "ports", 0);
	for (i = 0; i < ARRAY_SIZE(counts); total += counts[i++])
		if (counts[i])
			buf_printf(out, "%s%zu %s%s", total ? " and " : "", counts[i], nouns[i],
				   plural((int64_t)counts[i]));
	if (total)
		buf_puts(out, total == 1 ? " changes" : " change");
	if (!counts[0])
		buf_printf(out, "%sno port's keys change", total ? "; " : "");
}

void plan_format(const json_t *plan, struct buf *out)
{
	plan_format_changes(plan, out);
	if (!json_member_true(plan, "changed")) {
		buf_puts(out, "No changes.\n");
		return;
	}
	add_member(out, "Plan ", plan, "id");
	buf_puts(out, ": ");
	add_totals(out, plan);
	buf_puts(out, ".\n");
}
