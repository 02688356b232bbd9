/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant show: the steps that all its subcommands take. */
#include "cli/show/show.h"

const struct cli_option show_options[] = {
	VIEWPOINT_OPTIONS,
	{ NULL, NULL, NULL },
};

static int print(const struct showing *showing, json_t *result, value_formatter *format)
{
	if (!result && showing->cli->diags.errors)
		return EXIT_TROUBLE;
	result = json_with(result, "source", viewpoint_to_json(showing->viewpoint));
	return cli_print_result(showing->cli, result, format, EXIT_FINE);
}

int show_run(struct cli *cli, const struct arguments *arguments,
	     json_t *(*build)(const struct showing *showing), value_formatter *format)
{
	struct viewpoint viewpoint;
	struct showing showing = { .cli = cli, .viewpoint = &viewpoint };
	int exit_code;

	if (!viewpoint_load(cli, arguments, &viewpoint))
		return EXIT_TROUBLE;
	showing.view = viewpoint.view;
	showing.policy = viewpoint.view->policy;
	showing.name = arguments->words[0];
	exit_code = print(&showing, build(&showing), format);
	view_free(viewpoint.view);
	return exit_code;
}

json_t *show_unknown(const struct showing *showing, const char *kind,
		     const struct suggestion *suggestion)
{
	if (suggestion->best)
		cli_fail(showing->cli, "there is no %s '%s': did you mean '%s'?", kind,
			 suggestion->wanted, suggestion->best);
	else
		cli_fail(showing->cli, "there is no %s '%s': 'ibtenant show %ss' lists them", kind,
			 suggestion->wanted, kind);
	return NULL;
}

void show_table(struct buf *out, const struct column *columns, const json_t *rows,
		const char *if_empty)
{
	if (json_array_size(rows))
		table_format(out, "", columns, rows);
	else
		buf_printf(out, "%s\n", if_empty);
}

void port_counts_add(struct port_counts *counts, const struct view *view, uint64_t guid)
{
	const struct view_port *port = view_find(view, guid);

	counts->ports++;
	if (!port)
		return;
	counts->present += port->present;
	counts->confirmed += port->present && port->confirmed;
	counts->quarantined += port_is_quarantined(port->status);
}

static json_t *count_if(bool known, size_t count)
{
	return known ? json_integer((json_int_t)count) : json_null();
}

json_t *port_counts_put(json_t *object, const struct showing *showing,
			const struct port_counts *counts)
{
	bool fabric = showing->viewpoint->knows_fabric;
	bool devices = fabric && showing->viewpoint->kind != FROM_FILES;

	object = json_with(object, "port_count", count_if(true, counts->ports));
	object = json_with(object, "present", count_if(fabric, counts->present));
	object = json_with(object, "confirmed", count_if(devices, counts->confirmed));
	return json_with(object, "quarantined", count_if(fabric, counts->quarantined));
}

static const struct command *const subcommands[] = {
	&show_tenants, &show_tenant,    &show_services, &show_partitions, &show_hosts,
	&show_host,    &show_all_ports, &show_port,     &show_quarantine, NULL,
};

const struct command show_command = {
	.name = "show",
	.summary = "list tenants, services, hosts, ports and the quarantine",
	.description = SHOW_HELP,
	.subcommands = subcommands,
};
