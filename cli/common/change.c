/* SPDX-License-Identifier: BSD-2-Clause */
/* Requests that change the fabric, and the report of their outcome. */
#include "cli/common/change.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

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

	buf_printf(out, "Generation %" PRId64 " is in force: ",
		   json_member_integer(result, "generation", 0));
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

void change_format(struct buf *out, const json_t *result)
{
	static const struct column columns[] = {
		{ "PORT", "name", NULL },       { "GUID", "guid", NULL }, { "AT", "at", NULL },
		{ "PROBLEM", "problem", NULL }, { NULL, NULL, NULL },
	};
	const json_t *unconfirmed = json_object_get(result, "unconfirmed");

	format_summary(out, result);
	if (json_array_size(unconfirmed)) {
		table_format(out, "  ", columns, unconfirmed);
		buf_puts(out, "The plugin keeps trying; 'ibtenant status' shows what is left.\n");
	}
	if (json_member_text(result, "confirm_by", NULL)) {
		buf_puts(out, "It is rolled back at ");
		format_time(out, json_object_get(result, "confirm_by"));
		buf_puts(out, " unless you run 'ibtenant confirm'.\n");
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
	if (cli->json)
		result = json_with(result, "diagnostics", diags_to_json(&cli->diags));
	return cli_print_result(cli, result, format, exit_code);
}
