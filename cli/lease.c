/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant lease: temporary tenants for a scheduler's jobs. */
#include <strings.h>

#include "cli/change.h"
#include "lib/text.h"

static json_t *joined_hosts(char **words)
{
	struct buf list = { 0 };

	for (; *words; words++)
		buf_printf(&list, "%s%s", *words, words[1] ? "," : "");
	return json_take_text(&list);
}

static void format_added(struct buf *out, const json_t *result)
{
	const json_t *lease = json_object_get(result, "lease");

	if (json_is_object(lease)) {
		buf_printf(out, "Lease %s has key %s on ", json_member_text(lease, "name", ""),
			   json_member_text(lease, "pkey", ""));
		format_hosts(out, json_object_get(lease, "hosts"));
		if (json_member_text(lease, "expires", NULL)) {
			buf_puts(out, " until ");
			format_time(out, json_object_get(lease, "expires"));
		}
		buf_puts(out, ".\n");
	}
	change_format(out, result);
}

static int run_add(struct cli *cli, const struct arguments *arguments)
{
	json_t *request = request_from_options(cli, "lease_add", arguments);

	request = json_with(request, "name", json_text(arguments->words[0]));
	request = json_with(request, "hosts", joined_hosts(arguments->words + 1));
	return change_run(cli, request, format_added);
}

static const struct cli_option add_options[] = {
	{ "uses", "SERVICES",
	  "the services it may use, with commas between (default: as the policy's 'leases' "
	  "section says)" },
	{ "job", "ID", "the scheduler's job, for the audit log" },
	{ "user", "NAME", "the job's owner, for the audit log" },
	{ "duration", "DURATION", "end the lease after this time (default: never)" },
	REASON_OPTION,
	TIMEOUT_OPTION,
	{ NULL, NULL, NULL },
};

static const struct command add_command = {
	.name = "add",
	.usage = "NAME HOSTS...",
	.summary = "make a temporary tenant of some hosts",
	.description =
		"HOSTS are host lists. The hosts must be in the inventory and in no tenant. The\n"
		"key comes from the policy's pool.\n"
		"\n"
		"Exit status: 0 when the devices have read back right; 1 when the lease is\n"
		"refused, or was made but is not confirmed; 2 when no plugin answers.\n"
		"\n"
		"Example:\n"
		"  ibtenant lease add job-4711 'gpu[01-04]' --job 4711 --duration 12h",
	.options = add_options,
	.min_words = 2,
	.max_words = -1,
	.run = run_add,
};

static int list_leases(struct cli *cli, json_t **result)
{
	return cli_call_plugin(cli, json_pack("{s:s}", "command", "lease_list"), result);
}

/* False when in doubt, so that the plugin is asked to end it. */
static bool is_known_to_be_absent(const struct cli *cli, const char *name)
{
	struct cli quiet = { .state_dir = cli->state_dir };
	json_t *result = NULL;
	bool absent = list_leases(&quiet, &result) == EXIT_FINE;
	const json_t *lease;
	size_t index;

	json_array_foreach(json_object_get(result, "leases"), index, lease)
		absent &= strcasecmp(json_member_text(lease, "name", ""), name) != 0;
	json_decref(result);
	diags_free(&quiet.diags);
	return absent;
}

static void format_absent(struct buf *out, const json_t *result)
{
	(void)result;
	buf_puts(out, "There is no such lease: nothing to change.\n");
}

enum {
	END_IF_EXISTS
};

static int run_end(struct cli *cli, const struct arguments *arguments)
{
	const char *name = arguments->words[0];
	json_t *request = request_from_options(cli, "lease_end", arguments);

	if (request && arguments->values[END_IF_EXISTS] && is_known_to_be_absent(cli, name)) {
		json_decref(request);
		return cli_print_result(cli, json_pack("{s:b}", "changed", false), format_absent,
					EXIT_FINE);
	}
	return change_run(cli, json_with(request, "name", json_text(name)), change_format);
}

static const struct cli_option end_options[] = {
	[END_IF_EXISTS] = { "if-exists", NULL, "succeed also if there is no such lease" },
	REASON_OPTION,
	TIMEOUT_OPTION,
	{ NULL, NULL, NULL },
};

static const struct command end_command = {
	.name = "end",
	.usage = "NAME",
	.summary = "end a lease and return its hosts",
	.description =
		"The key is not given out again until its removal has been read back.\n"
		"\n"
		"Exit status: 0 when the devices have read back right; 1 when there is no such\n"
		"lease, or its end is not confirmed; 2 when no plugin answers.",
	.options = end_options,
	.min_words = 1,
	.max_words = 1,
	.run = run_end,
};

static void format_leases(struct buf *out, const json_t *result)
{
	static const struct column columns[] = {
		{ "LEASE", "name", NULL },
		{ "PKEY", "pkey", NULL },
		{ "JOB", "job", NULL },
		{ "USER", "user", NULL },
		{ "EXPIRES", "expires", format_time },
		{ "HOSTS", "hosts", format_hosts },
		{ NULL, NULL, NULL },
	};
	const json_t *leases = json_object_get(result, "leases");

	if (json_array_size(leases))
		table_format(out, "", columns, leases);
	else
		buf_puts(out, "No leases.\n");
}

static int run_list(struct cli *cli, const struct arguments *arguments)
{
	json_t *result = NULL;
	int exit_code = list_leases(cli, &result);

	(void)arguments;
	return result ? cli_print_result(cli, result, format_leases, exit_code) : exit_code;
}

static const struct command list_command = {
	.name = "list",
	.summary = "list the leases in force",
	.description = "Exit status: 0, or 2 when no plugin answers.",
	.run = run_list,
};

static const struct command *const subcommands[] = { &add_command, &end_command, &list_command,
						     NULL };

const struct command lease_command = {
	.name = "lease",
	.summary = "give a scheduler's job a temporary tenant",
	.description = "Leases are checked and recorded as policy is, and survive a restart.",
	.subcommands = subcommands,
};
