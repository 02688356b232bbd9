/* SPDX-License-Identifier: BSD-2-Clause */
/* The results of `ibtenant routes`, for people. */
#include <inttypes.h>

#include "cli/common/table.h"
#include "cli/routes/routes.h"
#include "lib/base/text.h"

#define TENANTS_SHOWN 6
#define PATHS_SHOWN 3

static void format_users(struct buf *out, const json_t *tenants)
{
	size_t count = json_array_size(tenants);

	for (size_t i = 0; i < count && i < TENANTS_SHOWN; i++)
		buf_printf(out, "%s%s (%" PRId64 ")", i ? ", " : "",
			   json_member_text(json_array_get(tenants, i), "name", ""),
			   json_member_integer(json_array_get(tenants, i), "lane", 0));
	if (count > TENANTS_SHOWN)
		buf_printf(out, " and %zu more", count - TENANTS_SHOWN);
	if (!count)
		buf_putc(out, '-');
}

static const struct column link_columns[] = {
	{ "FROM", "from", NULL },     { "TO", "to", NULL },
	{ "ROUTES", "routes", NULL }, { "TENANTS (LANE)", "tenants", format_users },
	{ NULL, NULL, NULL },
};

static const struct column loop_columns[] = {
	{ "FROM", "from", NULL },
	{ "TO", "to", NULL },
	{ NULL, NULL, NULL },
};

static const struct column hop_columns[] = {
	{ "FROM", "from", NULL },
	{ "TO", "to", NULL },
	{ "LANE", "lane", NULL },
	{ NULL, NULL, NULL },
};

static const struct column tenant_columns[] = {
	{ "TENANT", "name", NULL },
	{ "PORTS", "ports", NULL },
	{ "LINKS", "links", NULL },
	{ "SHARED", "shared_links", NULL },
	{ "SAME LANE", "shared_lanes", NULL },
	{ "ON OTHERS' SPINES", "foreign_links", NULL },
	{ NULL, NULL, NULL },
};

static const struct column dead_end_columns[] = {
	{ "FROM", "from", NULL },         { "TO", "to", NULL },           { "LID", "lid", NULL },
	{ "STOPS AT", "stops_at", NULL }, { "PROBLEM", "problem", NULL }, { NULL, NULL, NULL },
};

static void format_section(struct buf *out, const char *title, const struct column *columns,
			   const json_t *rows)
{
	if (!json_array_size(rows))
		return;
	buf_putc(out, '\n');
	cli_paint(out, COLOUR_BOLD, title);
	buf_putc(out, '\n');
	table_format(out, "  ", columns, rows);
}

static void format_verdict(struct buf *out, const json_t *result)
{
	bool complete = json_member_true(result, "complete");
	bool loop = json_is_array(json_object_get(result, "credit_loop"));
	int64_t hosts = json_member_integer(result, "hosts", 0);
	int64_t switches = json_member_integer(result, "switches", 0);
	int64_t missing = json_member_integer(result, "missing_routes", 0);
	int64_t no_lid = json_member_integer(result, "hosts_without_lid", 0);
	int64_t switch_routes = json_member_integer(result, "missing_switch_routes", 0);

	cli_paint(out, complete ? COLOUR_GREEN : COLOUR_RED, complete ? "Complete" : "Incomplete");
	buf_puts(out, ", ");
	cli_paint(out, loop ? COLOUR_RED : COLOUR_GREEN,
		  loop ? "with a credit loop" : "no credit loop");
	buf_printf(out, ": routes between %" PRId64 " host port%s over %" PRId64 " switch%s.\n",
		   hosts, plural(hosts), switches, switches == 1 ? "" : "es");
	if (missing)
		buf_printf(out, "Routes between hosts that do not arrive: %" PRId64 ".\n", missing);
	if (no_lid)
		buf_printf(out, "Host ports with no LID: %" PRId64 ".\n", no_lid);
	if (switch_routes)
		buf_printf(out, "Routes from or to switches that do not arrive: %" PRId64 ".\n",
			   switch_routes);
	if (!loop && json_is_array(json_object_get(result, "switch_credit_loop")))
		buf_puts(out, "Routes from and to switches do close a credit loop.\n");
}

void format_summary(struct buf *out, const json_t *result)
{
	const json_t *tenants = json_object_get(result, "tenants");
	const json_t *shared = json_object_get(result, "shared");
	int64_t shared_links = json_member_integer(result, "shared_links", 0);

	format_verdict(out, result);
	if (json_array_size(tenants))
		buf_printf(out,
			   "Tenants share %" PRId64 " of %" PRId64
			   " directed links between switches, and a lane on %" PRId64 ".\n",
			   shared_links, json_member_integer(result, "links", 0),
			   json_member_integer(result, "shared_lanes", 0));
	format_section(out, "Some routes that do not arrive", dead_end_columns,
		       json_object_get(result, "dead_ends"));
	format_section(out, "Credit loop, if these routes use one lane", loop_columns,
		       json_object_get(result, "credit_loop"));
	format_section(out, "Links that each tenant's own routes use", tenant_columns, tenants);
	format_section(out, "Shared links", link_columns, shared);
	if (shared_links > (int64_t)json_array_size(shared))
		buf_printf(out, "  and %" PRId64 " more; --all lists them\n",
			   shared_links - (int64_t)json_array_size(shared));
	format_section(out, "Hottest links", link_columns, json_object_get(result, "hottest"));
}

static void format_path(struct buf *out, const json_t *path)
{
	const char *problem = json_member_text(path, "problem", NULL);

	buf_printf(out, "\n%s to %s (LID %" PRId64 ", SL %" PRId64 ")\n",
		   json_member_text(path, "from", ""), json_member_text(path, "to", ""),
		   json_member_integer(path, "lid", 0), json_member_integer(path, "sl", 0));
	if (json_array_size(json_object_get(path, "hops")))
		table_format(out, "  ", hop_columns, json_object_get(path, "hops"));
	if (!problem)
		return;
	cli_paint(out, COLOUR_RED, "  Does not arrive");
	buf_printf(out, ": at %s, %s.\n", json_member_text(path, "stops_at", "the start"), problem);
}

static void format_paths_verdict(struct buf *out, const json_t *result)
{
	const json_t *paths = json_object_get(result, "paths"), *path;
	const json_t *absent = json_object_get(result, "absent");
	size_t count = json_array_size(paths), lost = 0, longest = 0, i;

	json_array_foreach(paths, i, path) {
		size_t hops = json_array_size(json_object_get(path, "hops"));

		lost += !json_member_true(path, "arrives");
		longest = hops > longest ? hops : longest;
	}
	if (lost) {
		cli_paint(out, COLOUR_RED, "Incomplete");
		buf_printf(out, ": %zu of %zu path%s not arrive.\n", lost, count,
			   count == 1 ? " does" :
			   lost == 1  ? "s does" :
					"s do");
	} else {
		cli_paint(out, COLOUR_GREEN, "Complete");
		buf_printf(out, "%s: %zu path%s, over at most %zu switch%s.\n",
			   json_array_size(absent) ? " for the ports that are up" : "", count,
			   count == 1 ? " arrives" : "s arrive", longest, longest == 1 ? "" : "es");
	}
	if (!json_array_size(absent))
		return;
	buf_puts(out, "Not on the fabric, so with no path: ");
	format_hosts(out, absent);
	buf_puts(out, ". 'ibtenant diagnose' says why.\n");
}

void format_paths(struct buf *out, const json_t *result)
{
	const json_t *paths = json_object_get(result, "paths"), *path;
	size_t count = json_array_size(paths), shown = 0, i;

	format_paths_verdict(out, result);
	json_array_foreach(paths, i, path) {
		if (shown < PATHS_SHOWN &&
		    (count <= PATHS_SHOWN || !json_member_true(path, "arrives"))) {
			format_path(out, path);
			shown++;
		}
	}
	if (shown < count)
		buf_printf(out, "%s--all shows every path's hops.\n", shown ? "\n" : "");
}

void format_every_path(struct buf *out, const json_t *result)
{
	const json_t *path;
	size_t i;

	format_paths_verdict(out, result);
	json_array_foreach(json_object_get(result, "paths"), i, path)
		format_path(out, path);
}
