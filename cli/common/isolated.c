/* SPDX-License-Identifier: BSD-2-Clause */
/* Words the plugin's list of isolated hosts. */
#include "cli/common/isolated.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "cli/common/table.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"

static void format_keys(struct buf *out, json_t *set)
{
	struct value_list names = { 0 };
	const json_t *value;
	const char *name;

	json_object_foreach(set, name, value)
		array_add(&names, name);
	hostlist_compress(names.items, names.count, ",", out);
	out->failed |= names.failed || !set;
	array_free(&names);
}

void format_isolated_hosts(struct buf *out, const json_t *all)
{
	json_t *hosts = json_object(), *tenants = json_object();
	const json_t *isolated, *tenant;
	bool all_in_tenants = true;
	size_t i, t;

	json_array_foreach(all, i, isolated) {
		hosts = json_with(hosts, json_member_text(isolated, "name", ""), json_true());
		all_in_tenants &= json_array_size(json_object_get(isolated, "tenants")) > 0;
		json_array_foreach(json_object_get(isolated, "tenants"), t, tenant)
			tenants = json_with(tenants, json_string_value(tenant), json_true());
	}
	format_keys(out, hosts);
	if (json_object_size(tenants)) {
		buf_puts(out, all_in_tenants ? " (of " : " (partly of ");
		format_keys(out, tenants);
		buf_putc(out, ')');
	}
	json_decref(hosts);
	json_decref(tenants);
}

static void format_group(struct buf *out, const json_t *group)
{
	const json_t *first = json_array_get(group, 0);

	buf_putc(out, '\n');
	cli_paint(out, COLOUR_YELLOW,
		  json_member_true(first, "repair") ? "Out for repair" : "Isolated");
	buf_puts(out, ": ");
	format_isolated_hosts(out, group);
	buf_puts(out, "\n  since:  ");
	format_time(out, json_object_get(first, "since"));
	buf_printf(out, ", by uid %" PRId64 "\n", json_member_integer(first, "owner", 0));
	if (json_member_text(first, "reason", NULL)) {
		buf_puts(out, "  reason: ");
		format_value(out, json_object_get(first, "reason"));
		buf_putc(out, '\n');
	}
}

void format_isolated_groups(struct buf *out, const json_t *all)
{
	json_t *groups = json_object(), *isolated, *group;
	struct buf key = { 0 };
	const char *name;
	size_t i;

	json_array_foreach(all, i, isolated) {
		buf_reset(&key);
		buf_printf(&key, "%s %d %s", json_member_text(isolated, "since", ""),
			   json_member_true(isolated, "repair"),
			   json_member_text(isolated, "reason", ""));
		groups = json_group_under(groups, buf_text(&key), isolated);
	}
	out->failed |= !groups || key.failed;
	json_object_foreach(groups, name, group)
		format_group(out, group);
	json_decref(groups);
	buf_free(&key);
}
