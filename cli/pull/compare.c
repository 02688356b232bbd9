/* SPDX-License-Identifier: BSD-2-Clause */
/* Loads a policy folder and the files in force. */
#include "cli/pull/compare.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "cli/audit/diff/diff.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* Of a folder that can be read, bundle_read() says only this without naming a file. */
static bool has_no_files(const char *folder, const struct diags *diags)
{
	char inside[PATH_MAX];

	if (path_join(inside, folder, ".") || diags->out_of_memory)
		return false;
	if (access(inside, R_OK))
		return errno == ENOENT;
	array_for_each(diag, &diags->list)
		if (diag->severity == SEVERITY_ERROR && diag->file)
			return false;
	return true;
}

bool comparison_load(struct cli *cli, struct comparison *self)
{
	struct diags diags = { 0 };
	int error = cli_load_in_force(cli, &self->state, &self->current);
	bool read;

	if (error && error != -ENOENT)
		return false;
	if (!self->state.in_force)
		return cli_refuse(cli,
				  "%s holds no policy: name the plugin's state folder with --state",
				  cli->state_dir);
	cli_ask_quietly(cli, "folder", &self->seen);
	self->folder = cli->policy_given ?
			       cli->policy_dir :
			       json_member_text(self->seen, "policy_dir", cli->policy_dir);
	self->ours = bundle_read(self->folder, NULL, &diags);
	read = self->ours || has_no_files(self->folder, &diags);
	if (!read)
		cli_add_diags(cli, &diags, self->folder);
	diags_free(&diags);
	return read;
}

void comparison_free(struct comparison *self)
{
	json_decref(self->seen);
	bundle_unref(self->ours);
	stored_state_clear(&self->state);
}

json_t *stale_folder_diff(const struct cli *cli)
{
	struct cli quiet = { .policy_dir = cli->policy_dir,
			     .state_dir = cli->state_dir,
			     .policy_given = cli->policy_given };
	struct comparison comparison = { 0 };
	json_t *files = NULL;

	if (comparison_load(&quiet, &comparison) && comparison.ours)
		files = diff_files(&quiet, comparison.state.in_force, comparison.ours);
	comparison_free(&comparison);
	diags_free(&quiet.diags);
	return files;
}

void format_file_diffs(struct buf *out, const json_t *files)
{
	for (size_t i = 0; i < json_array_size(files); i++)
		buf_puts(out, json_member_text(json_array_get(files, i), "diff", ""));
}
