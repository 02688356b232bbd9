/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant lease: temporary tenants for a scheduler's jobs. */
#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

#include "cli/common/change.h"
#include "cli/lease/reconcile.h"
#include "cli/lease/stored.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "policy/store.h"

#define DEFAULT_LOCK_WAIT (2 * MINUTE)
#define LOCK_RETRY (50 * MILLISECOND)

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

static json_t *request_with_hosts(struct cli *cli, const char *command,
				  const struct arguments *arguments)
{
	json_t *request = request_from_options(cli, command, arguments);

	request = json_with(request, "name", json_text(arguments->words[0]));
	return json_with(request, "hosts", joined_hosts(arguments->words + 1));
}

enum {
	ADD_EXTEND,
	ADD_ALLOW_ABSENT
};

static int run_add(struct cli *cli, const struct arguments *arguments)
{
	json_t *request = request_with_hosts(cli, "lease_add", arguments);

	if (arguments->values[ADD_EXTEND])
		request = json_with(request, "extend", json_true());
	if (arguments->values[ADD_ALLOW_ABSENT])
		request = json_with(request, "allow_absent", json_true());
	return change_run(cli, request, format_added);
}

static const struct cli_option add_options[] = {
	[ADD_EXTEND] = { "extend", NULL, "if the lease exists, add the hosts to it under its key" },
	[ADD_ALLOW_ABSENT] = { "allow-absent", NULL,
			       "succeed also if a host has no port on the fabric yet" },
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
		"refused, or was made but is not confirmed, as when a host has no port on the\n"
		"fabric; 2 when no plugin answers.\n"
		"\n"
		"Example:\n"
		"  ibtenant lease add job-4711 'gpu[01-04]' --job 4711 --duration 12h",
	.options = add_options,
	.min_words = 2,
	.max_words = -1,
	.run = run_add,
};

static int run_remove(struct cli *cli, const struct arguments *arguments)
{
	return change_run(cli, request_with_hosts(cli, "lease_remove", arguments), change_format);
}

static const struct cli_option remove_options[] = {
	REASON_OPTION,
	TIMEOUT_OPTION,
	{ NULL, NULL, NULL },
};

static const struct command remove_command = {
	.name = "remove",
	.usage = "NAME HOSTS...",
	.summary = "take some hosts out of a lease",
	.description =
		"The other hosts keep the key, and their tables are not written. A lease ends\n"
		"when its last host leaves.\n"
		"\n"
		"Exit status: 0 when the devices have read back right; 1 when a host is not in\n"
		"the lease, or the change is not confirmed; 2 when no plugin answers.",
	.options = remove_options,
	.min_words = 2,
	.max_words = -1,
	.run = run_remove,
};

/* Sets `*absent` only when the plugin has said so. Returns whether a plugin is running. */
static bool look_for_lease(const struct cli *cli, const char *name, bool *absent)
{
	json_t *result = NULL;
	int code = cli_ask_quietly(cli, "lease_list", &result);
	const json_t *lease;
	size_t index;

	*absent = code == EXIT_FINE && !json_member_true(result, "may_be_behind");
	json_array_foreach(json_object_get(result, "leases"), index, lease)
		*absent &= strcasecmp(json_member_text(lease, "name", ""), name) != 0;
	json_decref(result);
	return code != CLI_NO_PLUGIN;
}

static void format_absent(struct buf *out, const json_t *result)
{
	(void)result;
	buf_puts(out, "There is no such lease: nothing to change.\n");
}

enum {
	END_IF_EXISTS
};

static void format_ended_in_store(struct buf *out, const json_t *result)
{
	const json_t *lease = json_object_get(result, "lease");

	buf_printf(out, "Lease %s has ended in the state folder (generation %" PRId64 "), but ",
		   json_member_text(lease, "name", ""),
		   json_member_integer(result, "generation", 0));
	cli_paint(out, COLOUR_RED, "not on the devices");
	buf_puts(out, ".\nNo plugin is running, so ");
	format_hosts(out, json_object_get(lease, "hosts"));
	buf_printf(out,
		   " may hold the key %s until the plugin starts,\n"
		   "or an OpenSM without it reads the safety net or newly rendered files.\n",
		   json_member_text(lease, "pkey", ""));
}

static int end_without_plugin(struct cli *cli, const json_t *request, bool if_exists)
{
	const char *name = json_member_text(request, "name", "");
	json_t *result;
	int exit_code =
		stored_lease_end(cli, name, json_member_text(request, "reason", NULL), &result);

	if (exit_code == EXIT_TROUBLE || exit_code == LEASE_STATE_BUSY)
		return exit_code;
	if (exit_code == EXIT_FINDING)
		return cli_print_result(
			cli, json_with(result, "diagnostics", diags_to_json(&cli->diags)),
			format_ended_in_store, exit_code);
	if (if_exists)
		return cli_print_result(cli, result, format_absent, exit_code);
	json_decref(result);
	cli_fail(cli, "there is no lease named \"%s\": see `ibtenant lease list`", name);
	return EXIT_FINDING;
}

static int try_to_end(struct cli *cli, json_t *request, bool if_exists)
{
	const char *name = json_member_text(request, "name", "");
	bool absent = false;
	int exit_code;

	if (if_exists && look_for_lease(cli, name, &absent) && absent)
		return cli_print_result(cli, json_pack("{sb}", "changed", false), format_absent,
					EXIT_FINE);
	exit_code = change_run(cli, json_incref(request), change_format);
	if (exit_code != EXIT_TROUBLE || look_for_lease(cli, name, &absent))
		return exit_code;
	diags_free(&cli->diags);
	return end_without_plugin(cli, request, if_exists);
}

static int run_end(struct cli *cli, const struct arguments *arguments)
{
	json_t *request = json_with(request_from_options(cli, "lease_end", arguments), "name",
				    json_text(arguments->words[0]));
	int64_t deadline =
		clock_monotonic() + json_member_integer(request, "timeout", DEFAULT_LOCK_WAIT);
	int exit_code;

	/* Somebody else may end it between our look and our request. */
	if (arguments->values[END_IF_EXISTS])
		request = json_with(request, "if_exists", json_true());
	if (!request)
		return cli->diags.errors ? EXIT_TROUBLE : cli_fail(cli, "out of memory");
	/* A plugin that is starting holds the state folder before it answers. */
	while ((exit_code = try_to_end(cli, request, arguments->values[END_IF_EXISTS])) ==
		       LEASE_STATE_BUSY &&
	       clock_monotonic() < deadline)
		usleep(LOCK_RETRY);
	json_decref(request);
	if (exit_code != LEASE_STATE_BUSY)
		return exit_code;
	return cli_fail(cli,
			"the lease has not ended: something holds %s but does not answer on the "
			"control socket; try again, or stop OpenSM first",
			cli->state_dir);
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
		"With no plugin running, the lease is ended in the state folder, the audit log\n"
		"and the safety net. That changes no device, so the end is not confirmed.\n"
		"\n"
		"Exit status: 0 when the devices have read back right; 1 when there is no such\n"
		"lease, or its end is not confirmed; 2 when it could not be ended.",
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
	if (json_is_false(json_object_get(result, "running")))
		buf_puts(out, "From the state folder, not the fabric: no plugin is running.\n");
}

static int list_stored(struct cli *cli)
{
	uint64_t generation;
	struct policy *policy;
	json_t *result;

	cli_no_plugin(cli);
	policy = store_exists(cli->state_dir) ? cli_load_stored_policy(cli, &generation) : NULL;
	if (!policy)
		return EXIT_TROUBLE;
	result = json_pack("{so sb so}", "leases", cli_leases_to_json(policy), "running", false,
			   "diagnostics", diags_to_json(&cli->diags));
	policy_unref(policy);
	return cli_print_result(cli, result, format_leases, EXIT_TROUBLE);
}

static int run_list(struct cli *cli, const struct arguments *arguments)
{
	json_t *result = NULL;
	int exit_code = cli_ask_plugin(cli, json_pack("{ss}", "command", "lease_list"), &result);

	(void)arguments;
	if (exit_code == CLI_NO_PLUGIN)
		return list_stored(cli);
	return result ? cli_print_result(cli, result, format_leases, exit_code) : exit_code;
}

static const struct command list_command = {
	.name = "list",
	.summary = "list the leases in force",
	.description =
		"Exit status: 0, or 2 when no plugin answers, in which case the leases that the\n"
		"state folder remembers are shown.",
	.run = run_list,
};

static const struct command *const subcommands[] = {
	&add_command, &remove_command, &end_command, &list_command, &lease_reconcile_command, NULL
};

const struct command lease_command = {
	.name = "lease",
	.summary = "give a scheduler's job a temporary tenant",
	.description = "Leases are checked and recorded as policy is, and survive a restart.",
	.subcommands = subcommands,
};
