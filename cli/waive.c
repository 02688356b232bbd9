/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant waive: stop waiting for ports behind a switch that is gone. */
#include "cli/common/change.h"
#include "lib/base/text.h"

static void format_waived(struct buf *out, const json_t *result)
{
	int64_t count = (int64_t)json_array_size(json_object_get(result, "waived"));

	buf_printf(out,
		   "No grant waits for %s any longer: ", count == 1 ? "this port" : "these ports");
	format_value(out, json_object_get(result, "waived"));
	buf_puts(out, ".\n");
	if (json_array_size(json_object_get(result, "unconfirmed")))
		change_format(out, result);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	json_t *names = json_array();

	for (size_t i = 0; arguments->words[i]; i++)
		names = json_append(names, json_text(arguments->words[i]));
	return change_run(cli,
			  json_with(request_from_options(cli, "waive", arguments), "names", names),
			  format_waived);
}

static const struct cli_option options[] = {
	{ "reason", "TEXT", "how you know that the links are down; required, and recorded" },
	TIMEOUT_OPTION,
	{ NULL, NULL, NULL },
};

const struct command waive_command = {
	.name = "waive",
	.usage = "NAME...",
	.summary = "stop waiting for ports that vanished with their switch",
	.description =
		"A switch that has lost its uplinks still switches, so its ports may be using "
		"keys\n"
		"that the policy has taken from them. Until they confirm the loss, their hosts "
		"get\n"
		"no new key. Once you know that they are down, name the switch, hosts or ports\n"
		"here. Their tables are put right when the switch returns.\n"
		"\n"
		"Exit status: 0 when the ports are waived; 1 when none of them is out of reach; 2\n"
		"when no plugin answers.\n"
		"\n"
		"Example:\n"
		"  ibtenant waive leaf07 --reason 'powered off, ticket 4711'",
	.options = options,
	.min_words = 1,
	.max_words = -1,
	.run = run,
};
