/* SPDX-License-Identifier: BSD-2-Clause */
/* show switches and show switch. */
#include <inttypes.h>
#include <strings.h>

#include "cli/show/show.h"

#define WIDEST_LIST 48

static json_t *build_switches(const struct showing *showing)
{
	return json_pack("{so}", "switches", viewpoint_switches(showing->cli, showing->viewpoint));
}

static bool is_missing(const json_t *row)
{
	return json_is_false(json_object_get(row, "present"));
}

static void format_state(struct buf *out, const json_t *row)
{
	if (!json_member_true(row, "present"))
		buf_puts(out, is_missing(row) ? "MISSING" : "-");
	else
		buf_puts(out,
			 json_member_text(row, "defined_at", NULL) ? "present" : "not enrolled");
}

static void format_ports_up(struct buf *out, const json_t *row)
{
	format_value(out, json_object_get(row, "ports_up"));
	if (json_member_true(row, "present"))
		buf_printf(out, "/%" PRId64, json_member_integer(row, "port_count", 0));
}

/* A list, or its count where it would not fit a line. */
static void format_briefly(struct buf *out, const json_t *names)
{
	size_t start = out->length;

	format_hosts(out, names);
	if (out->length - start <= WIDEST_LIST || json_array_size(names) == 1)
		return;
	buf_truncate(out, start);
	buf_printf(out, "(%zu)", json_array_size(names));
}

static void format_switches(struct buf *out, const json_t *result)
{
	static const struct column columns[] = {
		{ "SWITCH", "name", NULL },
		{ "GUID", "guid", NULL },
		{ "LID", "lid", NULL },
		{ "STATE", NULL, format_state },
		{ "ROLE", "role", NULL },
		{ "PORTS UP", NULL, format_ports_up },
		{ "TO SWITCHES", "switch_links", NULL },
		{ "TENANTS", "tenants", format_briefly },
		{ "HOSTS", "hosts", format_briefly },
		{ NULL, NULL, NULL },
	};
	const json_t *rows = json_object_get(result, "switches"), *row;
	json_t *missing = json_array();
	size_t i;

	json_array_foreach(rows, i, row)
		if (is_missing(row))
			missing = json_append(missing, json_incref(json_object_get(row, "name")));
	if (json_array_size(missing)) {
		cli_paint(out, COLOUR_RED, "Missing from the fabric");
		buf_puts(out, ": ");
		format_hosts(out, missing);
		buf_puts(out, "\n\n");
	}
	out->failed |= !missing;
	json_decref(missing);
	show_table(out, columns, rows, "No switches.");
}

const struct command show_switches = {
	.name = "switches",
	.summary = "list the switches, present or missing, and who is on each",
	.description = SHOW_HELP,
	.options = show_options,
	.run = show_run,
	.form = &(const struct show_form){ .build = build_switches, .format = format_switches },
};

/* A name comes before a GUID, and that before a LID. */
static json_t *find_switch(const struct showing *showing, const json_t *rows)
{
	struct suggestion suggestion = { .wanted = showing->name };
	const struct view_port *port;
	uint64_t wanted = 0, guid;
	json_t *row;
	size_t i;

	parse_u64(showing->name, &wanted);
	json_array_foreach(rows, i, row) {
		if (!strcasecmp(json_member_text(row, "name", ""), showing->name) ||
		    (parse_u64(json_member_text(row, "guid", ""), &guid) && guid == wanted))
			return row;
		suggestion_offer(&suggestion, json_member_text(row, "name", ""));
	}
	if (word_kind(showing->view, showing->name) != WORD_LID)
		return show_unknown(showing, "switch", &suggestion);
	port = lookup_lid(showing->cli, showing->view, showing->name);
	json_array_foreach(rows, i, row)
		if (port && json_member_integer(row, "lid", 0) == port->lid)
			return row;
	if (port)
		cli_fail(showing->cli, "that LID is no switch's, but that of %s",
			 name_of_port(showing->policy, port->guid).text);
	return NULL;
}

/* Whether the port is cabled to the switch, or is absent and pinned to it. */
static bool is_on(const struct showing *showing, const struct view_port *port, const char *name)
{
	const struct inventory_port *known = policy_find_port(showing->policy, port->guid);
	size_t length = strlen(name);

	if (port->present)
		return port->at && !strncmp(port->at, name, length) && port->at[length] == '/';
	return known && known->at && !strcmp(known->at->name, name);
}

static json_t *build_switch(const struct showing *showing)
{
	json_t *rows = viewpoint_switches(showing->cli, showing->viewpoint);
	json_t *row = rows ? json_incref(find_switch(showing, rows)) : NULL;
	struct guids guids = { 0 };

	json_decref(rows);
	if (!row)
		return NULL;
	for (size_t i = 0; i < showing->view->port_count; i++)
		if (is_on(showing, &showing->view->ports[i], json_member_text(row, "name", "")))
			array_add(&guids, showing->view->ports[i].guid);
	return json_with(row, "ports", show_ports(showing, &guids));
}

static void format_switch(struct buf *out, const json_t *row)
{
	static const struct column fields[] = {
		{ "Switch", "name", NULL },
		{ "State", NULL, format_state },
		{ "GUID", "guid", NULL },
		{ "LID", "lid", NULL },
		{ "Description", "description", NULL },
		{ "Defined at", "defined_at", NULL },
		{ "Role", "role", NULL },
		{ "Ports up", NULL, format_ports_up },
		{ "To switches", "switch_links", NULL },
		{ "Tenants", "tenants", format_hosts },
		{ "Hosts", "hosts", format_hosts },
		{ NULL, NULL, NULL },
	};

	fields_format(out, fields, row);
	buf_putc(out, '\n');
	show_port_table(out, row, "No host is on it.");
}

const struct command show_switch = {
	.name = "switch",
	.usage = "NAME",
	.summary = "show one switch and the ports on it, by name, GUID or LID",
	.description = SHOW_HELP,
	.options = show_options,
	.min_words = 1,
	.max_words = 1,
	.run = show_run,
	.form = &(const struct show_form){ .build = build_switch, .format = format_switch },
};
