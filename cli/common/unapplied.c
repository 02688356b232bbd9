/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether a policy folder holds something other than the policy in force. */
#include "cli/common/unapplied.h"

#include <string.h>

#include "cli/common/state.h"

bool folder_is_unapplied(const struct cli *cli, const char *folder)
{
	struct stored_state state = { 0 };
	struct diags ignored = { 0 };
	struct bundle *files = NULL;
	bool differs;

	if (folder && cli_load_state(cli, &state, &ignored) == 0 && state.in_force)
		files = bundle_read(folder, state.in_force, &ignored);
	differs = files && strcmp(files->files_digest, state.in_force->files_digest) != 0;
	bundle_unref(files);
	stored_state_clear(&state);
	diags_free(&ignored);
	return differs;
}
