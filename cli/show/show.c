/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant show: the steps that all its subcommands take. */
#include "cli/show/show.h"

const struct cli_option show_options[] = {
	VIEWPOINT_OPTIONS,
	{ NULL, NULL, NULL },
};

static int print(const struct showing *showing, json_t *result, const struct show_form *form)
{
	struct cli *cli = showing->cli;
	int exit_code =
		form->needs_fabric && !showing->viewpoint->knows_fabric ? EXIT_TROUBLE : EXIT_FINE;
	struct buf text = { 0 };

	if (!result && cli->diags.errors)
		return EXIT_TROUBLE;
	result = json_with(result, "source", viewpoint_to_json(showing->viewpoint));
	if (cli->json || !result)
		return cli_print_json(cli, result, exit_code);
	if (!form->ends_with_answer)
		form->format(&text, result);
	if (showing->viewpoint->fallback) {
		buf_puts(&text, form->for_shell ? "# " : "");
		viewpoint_format(&text, json_object_get(result, "source"));
	}
	if (form->ends_with_answer)
		form->format(&text, result);
	json_decref(result);
	return cli_print(cli, &text, exit_code);
}

int show_run_form(struct cli *cli, const struct arguments *arguments, const struct show_form *form)
{
	struct viewpoint viewpoint;
	struct showing showing = { .cli = cli, .viewpoint = &viewpoint };
	int exit_code;

	if (!viewpoint_load(cli, arguments->values, NULL, &viewpoint))
		return EXIT_TROUBLE;
	showing.view = viewpoint.view;
	showing.policy = viewpoint.view->policy;
	showing.name = arguments->words[0];
	exit_code = print(&showing, form->build(&showing), form);
	viewpoint_free(&viewpoint);
	return exit_code;
}

int show_run(struct cli *cli, const struct arguments *arguments)
{
	return show_run_form(cli, arguments, cli->command->form);
}

json_t *show_unknown(const struct showing *showing, const char *kind,
		     const struct suggestion *suggestion)
{
	if (suggestion->best)
		cli_fail(showing->cli, "there is no %s '%s': did you mean '%s'?", kind,
			 suggestion->wanted, suggestion->best);
	else
		cli_fail(showing->cli, "there is no %s '%s': 'ibtenant show %s%s' lists them", kind,
			 suggestion->wanted, kind, strcmp(kind, "switch") ? "s" : "es");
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
	counts->held += hold_is_binding(port->hold);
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
	bool devices = viewpoint_knows_devices(showing->viewpoint);

	object = json_with(object, "port_count", count_if(true, counts->ports));
	object = json_with(object, "present", count_if(fabric, counts->present));
	object = json_with(object, "confirmed", count_if(devices, counts->confirmed));
	object = json_with(
		object, "held",
		count_if(devices && showing->viewpoint->kind == FROM_PLUGIN, counts->held));
	return json_with(object, "quarantined", count_if(fabric, counts->quarantined));
}
