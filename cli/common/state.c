/* SPDX-License-Identifier: BSD-2-Clause */
/* Loads the policy in force from the state folder or, failing that, from the plugin. */
#include "cli/common/state.h"

#include <errno.h>

#include "audit/files.h"
#include "lib/base/text.h"

static int ask_plugin(const struct cli *cli, struct stored_state *state)
{
	struct cli quiet = { .state_dir = cli->state_dir };
	json_t *result = NULL;
	int code = cli_ask_plugin(&quiet, json_pack("{ss}", "command", "policy"), &result);
	const json_t *files = json_object_get(result, "policy");
	int error = code == EXIT_FINE ? -ENOENT : -EACCES;

	if (json_is_object(files))
		error = files_from_json(files, NULL, &state->in_force);
	if (!error)
		state->generation = (uint64_t)json_member_integer(result, "generation", 0);
	json_decref(result);
	diags_free(&quiet.diags);
	return error;
}

int cli_load_state(const struct cli *cli, struct stored_state *state, struct diags *diags)
{
	struct diags from_store = { 0 };
	int error = store_load(cli->state_dir, state, &from_store);

	if (error == -EACCES)
		error = ask_plugin(cli, state);
	if (error && error != -ENOENT)
		diags_merge(diags, &from_store);
	diags_free(&from_store);
	return error;
}
