/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant rollback: has the plugin return to an earlier policy, and lists those that it can. */
#include <inttypes.h>

#include "cli/common/change.h"
#include "cli/common/logs/describe.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"
#include "policy/plan.h"

#define LISTED_BY_DEFAULT 20
#define FILES_WIDTH 48

enum {
	OPTION_TO,
	OPTION_DRY_RUN,
	OPTION_PLAN,
	OPTION_PORTS,
	OPTION_REASON,
	OPTION_TIMEOUT,
	OPTION_LIST,
	OPTION_ALL,
};

static const struct cli_option options[] = {
	[OPTION_TO] = { "to", "GENERATION", "return to the files of this generation" },
	[OPTION_DRY_RUN] = { "dry-run", NULL, "show the plan, and change nothing" },
	[OPTION_PLAN] = { "plan", "ID",
			  "with --to: refuse unless the change is the one that --dry-run showed" },
	[OPTION_PORTS] = PORTS_OPTION,
	[OPTION_REASON] = REASON_OPTION,
	[OPTION_TIMEOUT] = TIMEOUT_OPTION,
	[OPTION_LIST] = { "list", NULL, "list the last 20 generations that changed the files" },
	[OPTION_ALL] = { "all", NULL, "with --list: list all that are on record" },
	{ NULL, NULL, NULL },
};

static void format_files(struct buf *out, const json_t *files)
{
	struct buf list = { 0 };

	hostlist_of_json(files, FILES_WIDTH, &list);
	text_escape(out, buf_text(&list), list.length);
	buf_puts(out, list.length ? "" : "-");
	out->failed |= list.failed;
	buf_free(&list);
}

static void format_origin(struct buf *out, const json_t *change)
{
	int64_t restored = json_member_integer(change, "restored", 0);
	struct buf text = { 0 };

	audit_describe_origin(&text, change);
	/* Without the space and the brackets around it. */
	if (text.length > 3)
		buf_add(out, text.data + 2, text.length - 3);
	else
		buf_puts(out, "found in force");
	if (restored)
		buf_printf(out, "; the files of generation %" PRId64, restored);
	out->failed |= text.failed;
	buf_free(&text);
}

static void format_list(struct buf *out, const json_t *list)
{
	static const struct column columns[] = {
		{ "GENERATION", "generation", NULL },
		{ "TIME", "time", format_time },
		{ "FILES", "files", format_files },
		{ "MADE BY", NULL, format_origin },
		{ NULL, NULL, NULL },
	};
	int64_t oldest = json_member_integer(list, "oldest", 0);

	if (!oldest) {
		buf_puts(out, "No generation is on record.\n");
		return;
	}
	table_format(out, "", columns, json_object_get(list, "generations"));
	buf_printf(out,
		   "Generation %" PRId64 " is in force, and the log goes back to %" PRId64
		   ". Those between these lines changed no file.\n",
		   json_member_integer(list, "generation", 0), oldest);
	if (!json_member_true(list, "complete"))
		buf_puts(out, "--all lists the earlier ones too.\n");
}

/* The plugin reads one of the log's files for each request, so that it serves others in between. */
static int list_generations(struct cli *cli, size_t limit)
{
	json_t *listed = json_array(), *page = NULL;
	int exit_code = EXIT_FINE;
	int64_t next = 0, withdrawn_from = INT64_MAX, withdrawn;
	size_t left = 0;

	do {
		const json_t *changes;

		json_decref(page);
		exit_code = cli_call_plugin(
			cli,
			json_pack("{ss sI}", "command", "generations", "page", (json_int_t)next),
			&page);
		changes = json_object_get(page, "generations");
		for (left = json_array_size(changes); left && json_array_size(listed) < limit;) {
			json_t *change = json_array_get(changes, --left);

			if (json_member_integer(change, "generation", 0) < withdrawn_from)
				listed = json_append(listed, json_incref(change));
		}
		withdrawn = json_member_integer(page, "withdrawn_from", 0);
		if (withdrawn && withdrawn < withdrawn_from)
			withdrawn_from = withdrawn;
		next = json_member_integer(page, "next", 0);
	} while (next && json_array_size(listed) < limit);
	if (exit_code == EXIT_FINE)
		exit_code =
			cli_print_result(cli,
					 json_pack("{sO sO sb sO}", "generation",
						   json_object_get(page, "generation"), "oldest",
						   json_object_get(page, "oldest"), "complete",
						   !next && !left, "generations", listed),
					 format_list, EXIT_FINE);
	json_decref(page);
	json_decref(listed);
	return exit_code;
}

static void format_restored(struct buf *out, const char *verb, const json_t *result)
{
	const json_t *restored = json_object_get(result, "restored");

	if (!json_is_object(restored))
		return;
	buf_printf(out, "%s those of generation %" PRId64 ", from ", verb,
		   json_member_integer(restored, "generation", 0));
	format_time(out, json_object_get(restored, "time"));
	audit_describe_origin(out, restored);
	buf_puts(out, ".\n");
}

static void format_preview(struct buf *out, const json_t *plan)
{
	int64_t generation =
		json_member_integer(json_object_get(plan, "restored"), "generation", 0);

	plan_format(plan, out);
	format_restored(out, "The files would be", plan);
	if (generation && json_member_true(plan, "changed"))
		buf_printf(out,
			   "To make exactly this change: ibtenant rollback --to %" PRId64
			   " --plan %s\n",
			   generation, json_member_text(plan, "id", ""));
}

static void format_outcome(struct buf *out, const json_t *result)
{
	change_format(out, result);
	format_restored(out, "Its files are", result);
	if (json_array_size(json_object_get(json_object_get(result, "plan"), "files")))
		buf_printf(out,
			   "The policy folder was not edited: mend it before the next 'ibtenant "
			   "apply', or run 'ibtenant pull'.\nTo undo this: ibtenant rollback --to "
			   "%" PRId64 "\n",
			   json_member_integer(result, "generation", 0) - 1);
}

static int preview(struct cli *cli, const struct arguments *arguments)
{
	json_t *request = request_from_options(cli, "rollback_plan", arguments), *plan = NULL;
	int exit_code = request ? cli_call_plugin(cli, request, &plan) : EXIT_TROUBLE;

	if (exit_code == EXIT_FINE)
		return change_print_plan(cli, json_with(plan, "live", json_true()),
					 arguments->values[OPTION_PORTS], format_preview);
	json_decref(plan);
	return exit_code;
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	const char *const *values = arguments->values;

	if (values[OPTION_LIST] && (values[OPTION_TO] || values[OPTION_PLAN]))
		return cli_fail(cli, "--list changes nothing: give it without --to and --plan");
	if (values[OPTION_LIST])
		return list_generations(cli, values[OPTION_ALL] ? SIZE_MAX : LISTED_BY_DEFAULT);
	if (values[OPTION_ALL])
		return cli_fail(cli, "--all goes with --list");
	if (values[OPTION_PLAN] && (!values[OPTION_TO] || values[OPTION_DRY_RUN]))
		return cli_fail(cli, "--plan goes with --to, and without --dry-run");
	if (values[OPTION_DRY_RUN])
		return preview(cli, arguments);
	return change_run(cli,
			  request_for_files(cli, values[OPTION_TO] ? "rollback_to" : "rollback",
					    arguments, values[OPTION_PORTS]),
			  format_outcome);
}

const struct command rollback_command = {
	.name = "rollback",
	.summary = "return to the policy before this one, or to any generation on record",
	.description =
		"Returns to earlier policy files, and keeps today's leases and isolated hosts. The "
		"policy folder is "
		"left as it is, and only 'ibtenant apply' takes it up again. After a missed "
		"'confirm', this gives back the hosts that the timer left with no owner.\n"
		"\n"
		"--to takes any generation in this subnet manager's audit log, or that the shared "
		"store keeps. To delete several "
		"tenants with over half of the assigned ports, give --plan too.\n"
		"\n"
		"Exit status: 0 when the devices have read back right; 1 when there is nothing to "
		"return to, those files no longer hold, or some ports are not confirmed; 2 when no "
		"plugin answers, or --to is not a number.\n"
		"\n"
		"Examples:\n"
		"  ibtenant rollback --list\n"
		"  ibtenant rollback --to 41 --dry-run\n"
		"  ibtenant rollback --to 41 --reason 'ticket 7 was wrong'",
	.options = options,
	.run = run,
};
