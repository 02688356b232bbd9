/* SPDX-License-Identifier: BSD-2-Clause */
/* Requests to the running plugin, and what to tell the operator when they fail. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/control/control.h"
#include "policy/bundle.h"

/* How long the plugin waits for a sweep unless told, and how long it may need after that. */
#define DEFAULT_SWEEP_WAIT (120 * SECOND)
#define ANSWER_TIME (30 * SECOND)

static bool means_no_plugin(int error)
{
	return error == -ENOENT || error == -ECONNREFUSED;
}

int cli_no_plugin(struct cli *cli)
{
	return cli_fail(cli,
			"no plugin is running on %s: start OpenSM with 'event_plugin_name "
			"osmtenant', or name its state folder with --state",
			cli->state_dir);
}

static int explain_failure(struct cli *cli, int error, int64_t wait)
{
	char waited[DURATION_TEXT_SIZE];

	if (means_no_plugin(error))
		return cli_no_plugin(cli);
	switch (-error) {
	case EACCES:
		return cli_fail(cli,
				"permission denied on %s/" CONTROL_SOCKET_NAME
				": " CONTROL_HOW_TO_GET_ACCESS,
				cli->state_dir);
	case ETIMEDOUT:
		return cli_fail(
			cli,
			"the plugin did not answer within %s, so the request is "
			"withdrawn unless it had begun: see OpenSM's log and 'ibtenant status'",
			duration_format(waited, wait));
	case ECONNRESET:
		return cli_fail(cli, "the plugin closed the connection without an answer, so the "
				     "outcome is not known: see 'ibtenant status'");
	case EPROTO:
		return cli_fail(cli, "the plugin's answer is not understood: restart OpenSM if "
				     "ibtenant was upgraded");
	case EMSGSIZE:
		return cli_fail(cli, "the request is over %d KiB: shorten it",
				CONTROL_MAX_REQUEST / 1024);
	default:
		return cli_fail(cli, "cannot reach the plugin at %s/" CONTROL_SOCKET_NAME ": %s",
				cli->state_dir, strerror(-error));
	}
}

/* The text of a new lease is generated, so a line of it means nothing to whoever asked for it. */
static void drop_places_in_new_lease(const json_t *request, json_t *diagnostics)
{
	const char *name = json_member_text(request, "name", "");
	json_t *diagnostic;
	size_t index;

	json_array_foreach(diagnostics, index, diagnostic) {
		const char *file = json_member_text(diagnostic, "file", "");
		const char *dash = strchr(file, '-');

		if (source_is_generated(file) && dash && strcasecmp(dash + 1, name) == 0) {
			json_object_del(diagnostic, "file");
			json_object_del(diagnostic, "line");
		}
	}
}

/* Returns the reply's exit code, or -errno. */
static int call(struct cli *cli, json_t *request, int64_t wait, json_t **result)
{
	const struct sudo_caller sudo = sudo_of_self();
	struct diags diags = { 0 };
	json_t *reply = NULL;
	int code;

	if (sudo.user[0])
		request = json_with(request, "sudo", sudo_to_json(&sudo));
	code = request ? control_call(cli->state_dir, request, wait, &reply) : -ENOMEM;
	snprintf(cli->error, sizeof(cli->error), "%s", json_member_text(reply, "error", ""));
	if (result)
		*result = json_incref(json_object_get(reply, "result"));
	if (code == 0) {
		drop_places_in_new_lease(request, json_object_get(reply, "diagnostics"));
		diags_from_json(&diags, json_object_get(reply, "diagnostics"));
		cli_add_diags(cli, &diags,
			      json_object_get(request, "policy_dir") ? cli->policy_dir : "");
		diags_free(&diags);
		code = (int)json_member_integer(reply, "exit", EXIT_TROUBLE);
	}
	json_decref(request);
	json_decref(reply);
	return code;
}

int cli_call_plugin(struct cli *cli, json_t *request, json_t **result)
{
	int64_t wait = json_member_integer(request, "timeout", DEFAULT_SWEEP_WAIT) + ANSWER_TIME;
	int code = call(cli, request, wait, result);

	return code < 0 ? explain_failure(cli, code, wait) : code;
}

int cli_ask_plugin(struct cli *cli, json_t *request, json_t **result)
{
	int code = call(cli, request, ANSWER_TIME, result);

	if (means_no_plugin(code))
		return CLI_NO_PLUGIN;
	return code < 0 ? explain_failure(cli, code, ANSWER_TIME) : code;
}

int cli_request_quietly(const struct cli *cli, json_t *request, json_t **result)
{
	struct cli quiet = { .state_dir = cli->state_dir };
	int code = cli_ask_plugin(&quiet, request, result);

	diags_free(&quiet.diags);
	return code;
}

int cli_ask_quietly(const struct cli *cli, const char *command, json_t **result)
{
	return cli_request_quietly(cli, json_pack("{ss}", "command", command), result);
}
