/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant pull: writes the files in force into the policy folder. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/paths.h"
#include "cli/common/process.h"
#include "cli/common/table.h"
#include "cli/pull/compare.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* It is hidden, so it is not read as policy. */
#define COPIES_NAME ".before-pull-%u"
#define PLUGIN_PATIENCE (3 * SECOND)

enum {
	OPTION_DRY_RUN
};

struct pull {
	struct cli *cli;
	struct comparison comparison;
	json_t *files;
	struct ARRAY_OF(struct source_edit) edited; /* here, and about to be replaced or removed */
	char copies[PATH_MAX];
};

/* Steps through the operator's files that differ, from the folder to those in force. */
static bool next_difference(const struct pull *self, struct bundle_diff *diff, const char **name)
{
	diff->before = self->comparison.ours;
	diff->after = self->comparison.state.in_force;
	while (bundle_diff_next(diff)) {
		*name = (diff->new ? diff->new : diff->old)->name;
		if (!source_is_generated(*name))
			return true;
	}
	return false;
}

/* The names may come from another host, and must be such as a folder could have given. */
static bool is_policy_name(const char *name)
{
	const char *slash = strchr(name, '/'), *file = slash ? slash + 1 : name;
	const char *suffix = strrchr(file, '.');

	return !strchr("./", *name) && *file != '.' && !strchr(file, '/') && suffix &&
	       !strcmp(suffix, ".conf");
}

static bool list_changes(struct pull *self)
{
	const json_t *base = json_object_get(self->comparison.seen, "base");
	struct bundle_diff diff = { 0 };
	const char *name;

	self->files = json_array();
	while (next_difference(self, &diff, &name)) {
		const char *change = diff.new ? "changed" : "removed";
		bool edited = diff.old && !json_member_is(base, name, diff.old->digest);

		if (!is_policy_name(name))
			return cli_refuse(self->cli,
					  "nothing was written, as the policy in force has a file "
					  "that no policy folder could hold: %s",
					  name);
		if (edited)
			array_add(&self->edited,
				  (struct source_edit){ name, diff.old->text, diff.old->size });
		self->files = json_append(self->files,
					  json_pack("{so ss sb}", "name", json_text(name), "change",
						    diff.old ? change : "added", "edited", edited));
	}
	return (self->files && !self->edited.failed) || cli_refuse(self->cli, "out of memory");
}

static bool keep_copies(struct pull *self)
{
	struct bundle *copies = bundle_edit(NULL, self->edited.items, self->edited.count);
	int error = copies ? -EEXIST : -ENOMEM;
	char name[sizeof(COPIES_NAME) + 10];

	for (unsigned int number = 1; error == -EEXIST; number++) {
		snprintf(name, sizeof(name), COPIES_NAME, number);
		error = path_join(self->copies, self->comparison.folder, name);
		if (!error && mkdir(self->copies, 0700))
			error = -errno;
	}
	error = error ? error : folder_write_bundle(self->copies, copies);
	error = error ? error : folder_sync(self->comparison.folder);
	bundle_unref(copies);
	return !error || cli_refuse(self->cli,
				    "cannot keep a copy of the edited files in %s: %s; nothing was "
				    "changed",
				    self->comparison.folder, strerror(-error));
}

struct new_file {
	const struct source *source;
	const struct stat *old; /* NULL if there was none */
};

static int fill_file(int fd, void *context)
{
	const struct new_file *file = context;

	/* Only root can give a file away. */
	if (file->old && fchown(fd, file->old->st_uid, file->old->st_gid) && errno != EPERM)
		return -errno;
	return file_write_all(fd, file->source->text, file->source->size);
}

/* `source` is NULL to remove the file. */
static int put_file(const char *folder, const char *name, const struct source *source)
{
	char path[PATH_MAX], parent[PATH_MAX];
	struct new_file file = { source, NULL };
	int error = path_join(path, folder, name);
	struct stat old;

	if (error)
		return error;
	memcpy(parent, path, strlen(path) + 1);
	*strrchr(parent, '/') = '\0';
	if (!source)
		return unlink(path) ? -errno : folder_sync(parent);
	if (!stat(path, &old))
		file.old = &old;
	error = folder_make(parent, 0755);
	return error ? error :
		       file_publish_with(path, file.old ? old.st_mode & 0777 : 0644, fill_file,
					 &file);
}

static bool write_files(struct pull *self)
{
	struct bundle_diff diff = { 0 };
	const char *name;

	if (self->edited.count && !keep_copies(self))
		return false;
	while (next_difference(self, &diff, &name)) {
		int error = put_file(self->comparison.folder, name, diff.new);

		if (error && self->copies[0])
			diag_note(&self->cli->diags, NOWHERE, "the edited files are kept in %s",
				  self->copies);
		if (error)
			return cli_refuse(self->cli,
					  "cannot %s %s/%s: %s; the folder may be half pulled, so "
					  "mend that and run this again",
					  diff.new ? "write" : "remove", self->comparison.folder,
					  name, strerror(-error));
	}
	return true;
}

/* The plugin must see the folder as it is now, before anyone edits it again. */
static void show_plugin(const struct pull *self)
{
	const struct comparison *comparison = &self->comparison;
	struct patience patience = patience_for(PLUGIN_PATIENCE);
	bool stale;

	if (!folders_are_one(comparison->folder,
			     json_member_text(comparison->seen, "policy_dir", "")))
		return;
	do {
		json_t *seen = NULL;

		cli_ask_quietly(self->cli, "folder", &seen);
		stale = json_member_true(seen, "stale");
		json_decref(seen);
	} while (stale && patience_wait(&patience));
}

static void format_pulled(struct buf *out, const json_t *result)
{
	const json_t *files = json_object_get(result, "files"), *file;
	bool dry_run = json_member_true(result, "dry_run");
	size_t at;

	json_array_foreach(files, at, file) {
		buf_printf(out, "  %-7s  %s%s\n", json_member_text(file, "change", ""),
			   json_member_text(file, "name", ""),
			   json_member_true(file, "edited") ? " (edited here)" : "");
	}
	buf_printf(out, "%s %s the files of generation %" PRId64 "%s.\n",
		   json_member_text(result, "policy_dir", ""),
		   dry_run && json_array_size(files) ? "would get" : "has",
		   json_member_integer(result, "generation", 0),
		   json_array_size(files) ? "" : " already");
	if (json_member_text(result, "copies", NULL))
		buf_printf(out, "The files that were edited here are kept in %s.\n",
			   json_member_text(result, "copies", ""));
}

static int pull(struct pull *self, bool dry_run)
{
	const struct comparison *comparison = &self->comparison;
	struct cli *cli = self->cli;

	if (!comparison_load(cli, &self->comparison) || !list_changes(self) ||
	    (!dry_run && !write_files(self)))
		return EXIT_TROUBLE;
	if (!dry_run)
		show_plugin(self);
	if (!comparison->current)
		diag_error(&cli->diags, NOWHERE,
			   "the master could not be asked, so later files may be in force: see "
			   "'ibtenant status'");
	return cli_print_result(cli,
				json_pack("{sI so so sb sO so so}", "generation",
					  (json_int_t)comparison->state.generation, "files_digest",
					  json_text(comparison->state.in_force->files_digest),
					  "policy_dir", json_text(comparison->folder), "dry_run",
					  dry_run, "files", self->files, "copies",
					  json_text(self->copies[0] ? self->copies : NULL),
					  "diagnostics", diags_to_json(&cli->diags)),
				format_pulled, comparison->current ? EXIT_FINE : EXIT_FINDING);
}

static int run(struct cli *cli, const struct arguments *arguments)
{
	struct pull self = { .cli = cli };
	int exit_code = pull(&self, arguments->values[OPTION_DRY_RUN]);

	json_decref(self.files);
	array_free(&self.edited);
	comparison_free(&self.comparison);
	return exit_code;
}

static const struct cli_option options[] = {
	[OPTION_DRY_RUN] = { "dry-run", NULL,
			     "list the files that would change, and write nothing" },
	{ NULL, NULL, NULL },
};

const struct command pull_command = {
	.name = "pull",
	.summary = "write the policy in force into the policy folder",
	.description =
		"Brings the plugin's policy folder, or the one that --policy names, up to date "
		"after "
		"a change from another manager's host or a rollback. Each file is replaced in one "
		"step, and *.conf files that are not in force are removed. A file that may have "
		"been edited here is first copied to the subfolder .before-pull-N.\n"
		"\n"
		"Exit status: 0 when the folder has the files in force; 1 when it has this "
		"manager's, and the master could not be asked; 2 when there is no policy, or a "
		"file "
		"cannot be read or written.\n"
		"\n"
		"Example:\n"
		"  ibtenant pull --dry-run",
	.options = options,
	.run = run,
};
