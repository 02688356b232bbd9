/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant handover: passes mastership to a standby, and waits until that serves. */
#include <inttypes.h>

#include "cli/common/change.h"
#include "cli/common/process.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define DEFAULT_TIMEOUT (120 * SECOND)
#define UNDO_TIMEOUT (10 * SECOND)

/* The old master counts too, so that a fail-back can follow at once. */
static bool has_passed(const json_t *status, const json_t *result)
{
	uint64_t to = json_member_guid(result, "to");
	bool serves = false, old_one_lingers = false;
	const json_t *manager;
	size_t at;

	json_array_foreach(json_object_get(status, "managers"), at, manager) {
		uint64_t guid = json_member_guid(manager, "guid");

		if (guid == to)
			serves = json_member_true(manager, "serves");
		else if (guid == json_member_guid(result, "from"))
			old_one_lingers = json_member_true(manager, "alive") &&
					  !json_member_is(manager, "role", "standby");
	}
	return serves && !old_one_lingers &&
	       json_member_guid(json_object_get(status, "store"), "master") == to;
}

/* The new master has the epoch before its first sweep ends, and takes changes only after that. */
static bool await_new_master(struct cli *cli, json_t *result, const struct patience *patience)
{
	bool done = false;

	do {
		json_t *status = NULL, *theirs = NULL;

		cli_ask_quietly(cli, "status", &status);
		if (has_passed(status, result))
			cli_ask_quietly(cli, "master_status", &theirs);
		done = json_member_is(theirs, "phase", "idle") && has_passed(theirs, result);
		if (done)
			json_object_update_new(
				result, json_pack("{sO sO}", "generation",
						  json_object_get(theirs, "generation"), "epoch",
						  json_object_get(json_object_get(theirs, "store"),
								  "epoch")));
		json_decref(theirs);
		json_decref(status);
	} while (!done && patience_wait(patience));
	return done;
}

/* Or it would still happen later, when nobody expects it. */
static int call_off(struct cli *cli, const json_t *result, int64_t timeout)
{
	char waited[DURATION_TEXT_SIZE];
	int code = cli_request_quietly(cli,
				       json_pack("{ss sO ss sI}", "command", "handover", "to",
						 json_object_get(result, "from"), "reason",
						 "the handover did not end in time", "timeout",
						 (json_int_t)UNDO_TIMEOUT),
				       NULL);

	cli_fail(cli, "the manager on %s did not take over within %s, %s",
		 json_member_text(result, "name", ""), duration_format(waited, timeout),
		 code ? "and may yet do so: see 'ibtenant status'" :
			"so the handover is called off: check that both have the same sm_key, and "
			"see OpenSM's log there");
	return EXIT_FINDING;
}

static void format_handover(struct buf *out, const json_t *result)
{
	buf_printf(out,
		   "The manager on %s is master%s, with epoch %" PRId64 " and generation %" PRId64
		   ".\n",
		   json_member_text(result, "name", ""),
		   json_member_true(result, "changed") ? " now" : " already",
		   json_member_integer(result, "epoch", 0),
		   json_member_integer(result, "generation", 0));
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	json_t *request = request_from_options(cli, "handover", arguments), *result = NULL;
	int64_t timeout = json_member_integer(request, "timeout", DEFAULT_TIMEOUT);
	const struct patience patience = patience_for(timeout);
	int exit_code;

	if (arguments->word_count)
		request = json_with(request, "to", json_text(arguments->words[0]));
	if (!request && cli->diags.errors)
		return EXIT_TROUBLE;
	exit_code = cli_call_plugin(cli, request, &result);
	if (exit_code == EXIT_FINE && await_new_master(cli, result, &patience))
		return cli_print_result(cli, result, format_handover, exit_code);
	if (exit_code == EXIT_FINE)
		exit_code = call_off(cli, result, timeout);
	json_decref(result);
	return exit_code;
}

static const struct cli_option options[] = {
	REASON_OPTION,
	{ "timeout", "DURATION", "how long to wait for the new master (default: 2m)" },
	{ NULL, NULL, NULL },
};

const struct command handover_command = {
	.name = "handover",
	.usage = "[HOST]",
	.summary = "pass mastership to a standby",
	.description =
		"Needs a shared store, and works on any manager's host. HOST is a manager as "
		"'ibtenant status' lists it. Without it, a standby's host takes over itself, and "
		"the "
		"master picks a standby. No port's keys change. The chosen manager outranks the "
		"others until the next handover, whatever sm_priority says, so it takes over again "
		"after a restart.\n"
		"\n"
		"Exit status: 0 when the new master has the store's epoch and takes changes; 1 "
		"when "
		"the standby is not fit, the store cannot be used, or the time ran out; 2 when no "
		"plugin answers.\n"
		"\n"
		"Example:\n"
		"  ibtenant handover mgmt2 --reason 'new kernel on mgmt1'",
	.options = options,
	.max_words = 1,
	.run = run,
};
