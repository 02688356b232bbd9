/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant isolate and release: cut hosts off at once, and take them back. */
#include "cli/common/change.h"
#include "cli/common/isolated.h"
#include "lib/base/text.h"

enum {
	OPTION_REPAIR
};

static void format_result(struct buf *out, const json_t *result, const char *verb)
{
	buf_printf(out, "%s ", verb);
	format_isolated_hosts(out, json_object_get(result, "hosts"));
	buf_puts(out, ".\n");
	change_format(out, result);
}

static void format_isolated(struct buf *out, const json_t *result)
{
	format_result(out, result,
		      json_member_true(result, "confirmed") ? "Isolated" : "Still isolating");
}

static void format_released(struct buf *out, const json_t *result)
{
	bool unconfirmed = json_array_size(json_object_get(result, "unconfirmed"));

	format_result(out, result, unconfirmed ? "Still releasing" : "Released");
}

static json_t *request_for(struct cli *cli, const struct arguments *arguments)
{
	struct buf hosts = { 0 };

	for (int i = 0; i < arguments->word_count; i++)
		buf_printf(&hosts, "%s%s", i ? "," : "", arguments->words[i]);
	return json_with(request_from_options(cli, cli->command->name, arguments), "hosts",
			 json_take_text(&hosts));
}

static int run_isolate(struct cli *cli, const struct arguments *arguments)
{
	json_t *repair = json_boolean(arguments->values[OPTION_REPAIR]);

	return change_run(cli, json_with(request_for(cli, arguments), "repair", repair),
			  format_isolated);
}

static int run_release(struct cli *cli, const struct arguments *arguments)
{
	return change_run(cli, request_for(cli, arguments), format_released);
}

static const struct cli_option isolate_options[] = {
	[OPTION_REPAIR] = { "repair", NULL,
			    "they are out for repair: raise no alarm for their links" },
	REASON_OPTION,
	TIMEOUT_OPTION,
	{ NULL, NULL, NULL },
};

static const struct cli_option release_options[] = {
	REASON_OPTION,
	TIMEOUT_OPTION,
	{ NULL, NULL, NULL },
};

const struct command isolate_command = {
	.name = "isolate",
	.usage = "HOSTS...",
	.summary = "cut hosts off at once, whatever the policy files say",
	.description =
		"Leaves the hosts, or single ports, with the default key alone until 'ibtenant "
		"release'. It reads no policy file, and works while a change is on trial or the "
		"disk is full. Restarts, 'apply' and 'rollback' do not end it.\n"
		"\n"
		"Exit status: 0 when that has been read back from the devices and saved; 1 when it "
		"is in force, but not yet confirmed or saved; 2 for an unknown host, or when no "
		"plugin answers.\n"
		"\n"
		"Example:\n"
		"  ibtenant isolate 'gpu[007-008]' --reason 'incident 4711'",
	.options = isolate_options,
	.min_words = 1,
	.max_words = -1,
	.run = run_isolate,
};

const struct command release_command = {
	.name = "release",
	.usage = "HOSTS...",
	.summary = "give isolated hosts their keys again",
	.description =
		"The hosts get the keys that the policy in force gives them now.\n"
		"\n"
		"Exit status: 0 when the keys have been read back from the devices; 1 when they "
		"have not, or none of the hosts is isolated; 2 for an unknown host, or when no "
		"plugin answers.",
	.options = release_options,
	.min_words = 1,
	.max_words = -1,
	.run = run_release,
};
