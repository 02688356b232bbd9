/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant waive: stop waiting for ports behind a switch that is gone, or accept a link. */
#include "cli/common/change.h"
#include "lib/base/text.h"

static void format_waived(struct buf *out, const json_t *result)
{
	buf_puts(out, "Waived: ");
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
	{ "reason", "TEXT",
	  "why, or how you know that the links are down; required, and recorded" },
	TIMEOUT_OPTION,
	{ NULL, NULL, NULL },
};

const struct command waive_command = {
	.name = "waive",
	.usage = "NAME...",
	.summary = "stop waiting for ports that vanished with their switch, or accept a link",
	.description =
		"A switch that has lost its uplinks still switches, so its ports may be using "
		"keys\n"
		"that the policy has taken from them. Until they confirm the loss, their hosts "
		"get\n"
		"no new key. Once you know that they are down, name the switch, hosts or ports\n"
		"here. Their tables are put right when the switch returns.\n"
		"\n"
		"SWITCH/PORT ends a link's alarm: the link is meant to be down or slow, or was\n"
		"mended. A GUID retires a missing switch that is not in the inventory. The name\n"
		"of a manager that is gone takes it off the shared store's list.\n"
		"\n"
		"Exit status: 0 when something was waived; 1 when there was nothing to waive; 2\n"
		"when no plugin answers.\n"
		"\n"
		"Example:\n"
		"  ibtenant waive leaf07 --reason 'powered off, ticket 4711'",
	.options = options,
	.min_words = 1,
	.max_words = -1,
	.run = run,
};
