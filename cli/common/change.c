/* SPDX-License-Identifier: BSD-2-Clause */
/* Requests that change the fabric, and the report of their outcome. */
#include "cli/common/change.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "policy/plan.h"

#define MAX_UNCONFIRMED_ROWS 8

static json_t *option_value(struct cli *cli, const struct cli_option *option, const char *text)
{
	int64_t duration;

	if (strcmp(option->argument, "DURATION") != 0)
		return json_text(text);
	if (!cli_parse_duration(cli, option->name, text, &duration))
		return NULL;
	return json_integer(duration);
}

json_t *request_from_options(struct cli *cli, const char *command,
			     const struct arguments *arguments)
{
	const struct cli_option *options = cli->command->options;
	json_t *request = json_pack("{ss}", "command", command);

	for (size_t i = 0; options && options[i].name; i++)
		if (arguments->values[i] && options[i].argument)
			request = json_with(request, options[i].name,
					    option_value(cli, &options[i], arguments->values[i]));
	return request;
}

json_t *request_for_files(struct cli *cli, const char *command, const struct arguments *arguments,
			  bool ports)
{
	json_t *request = request_from_options(cli, command, arguments);

	/* A script's unset variable must not turn a reviewed change into an unreviewed one. */
	if (json_member_is(request, "plan", "")) {
		json_decref(request);
		cli_fail(cli, "--plan is empty: give the ID that the plan ended with");
		return NULL;
	}
	return ports ? json_with(request, "ports", json_true()) : request;
}

json_t *request_with_policy_dir(struct cli *cli, json_t *request)
{
	json_t *folder;
	char *path;

	if (!cli->policy_given)
		return request;
	path = realpath(cli->policy_dir, NULL);
	folder = path ? json_string(path) : NULL;
	if (!folder)
		diag_error(&cli->diags, WHOLE_FILE(cli->policy_dir),
			   "cannot use this policy folder: %s",
			   path ? "its path is not UTF-8" : strerror(errno));
	free(path);
	return json_with(request, "policy_dir", folder);
}

static void format_summary(struct buf *out, const json_t *result)
{
	int64_t ports = json_member_integer(result, "ports_changed", 0);
	size_t unconfirmed = json_array_size(json_object_get(result, "unconfirmed"));
	size_t settings =
		json_array_size(json_object_get(json_object_get(result, "plan"), "settings"));

	buf_printf(out, "Generation %" PRId64 " is in force: ",
		   json_member_integer(result, "generation", 0));
	if (settings)
		buf_printf(out, "%zu setting%s changed; ", settings, plural((int64_t)settings));
	if (unconfirmed) {
		buf_printf(out, "%zu port%s ", unconfirmed, plural((int64_t)unconfirmed));
		cli_paint(out, COLOUR_RED, "not confirmed");
		buf_puts(out, " on the devices.\n");
	} else if (ports) {
		buf_printf(out, "%" PRId64 " port%s changed and confirmed on the devices in ",
			   ports, plural(ports));
		format_duration(out, json_object_get(result, "elapsed_us"));
		buf_puts(out, ".\n");
	} else if (json_member_true(result, "changed")) {
		buf_puts(out, "no port's keys changed.\n");
	} else {
		buf_puts(out, "nothing to change.\n");
	}
}

/* A line for each problem, with its ports as a host list. */
static void format_problems(struct buf *out, const json_t *unconfirmed)
{
	json_t *problems = json_object(), *item;
	const char *problem;
	size_t i;

	json_array_foreach(unconfirmed, i, item)
		problems = json_group_under(problems, json_member_text(item, "problem", ""),
					    json_object_get(item, "name"));
	out->failed |= !problems;
	json_object_foreach(problems, problem, item) {
		buf_puts(out, "  ");
		format_hosts(out, item);
		buf_puts(out, ": ");
		text_escape(out, problem, strlen(problem));
		buf_putc(out, '\n');
	}
	json_decref(problems);
}

void change_format(struct buf *out, const json_t *result)
{
	static const struct column columns[] = {
		{ "PORT", "name", NULL },       { "GUID", "guid", NULL }, { "AT", "at", NULL },
		{ "PROBLEM", "problem", NULL }, { NULL, NULL, NULL },
	};
	const json_t *unconfirmed = json_object_get(result, "unconfirmed");
	const json_t *plan = json_object_get(result, "plan");

	plan_format_changes(plan, out);
	format_summary(out, result);
	if (json_array_size(unconfirmed)) {
		if (json_array_size(unconfirmed) <= MAX_UNCONFIRMED_ROWS ||
		    json_object_get(plan, "ports"))
			table_format(out, "  ", columns, unconfirmed);
		else
			format_problems(out, unconfirmed);
		buf_puts(out, "The plugin keeps trying; 'ibtenant status' shows what is left.\n");
	}
}

int change_run(struct cli *cli, json_t *request, value_formatter *format)
{
	json_t *result = NULL;
	int exit_code;

	if (!request && cli->diags.errors)
		return EXIT_TROUBLE;
	exit_code = cli_call_plugin(cli, request, &result);
	if (!json_object_get(result, "generation")) {
		json_decref(result);
		return exit_code;
	}
	if (cli->json && cli->error[0])
		result = json_with(result, "error", json_text(cli->error));
	if (cli->json)
		result = json_with(result, "diagnostics", diags_to_json(&cli->diags));
	else if (json_object_get(result, "plan"))
		cli_flush_diags(cli);
	return cli_print_result(cli, result, format, exit_code);
}

int change_print_plan(struct cli *cli, json_t *plan, bool ports, value_formatter *format)
{
	plan = json_with(plan, "diagnostics", diags_to_json(&cli->diags));
	if (!cli->json) {
		cli_flush_diags(cli);
		/* A plugin of an earlier release sends no summary. */
		if (!ports && json_object_get(plan, "summary"))
			json_object_del(plan, "ports");
	}
	return cli_print_result(cli, plan, format, EXIT_FINE);
}
