/* SPDX-License-Identifier: BSD-2-Clause */
/* The files in the state folder. */
#include "engine/store/state_folder.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/store/modes.h"
#include "lib/base/file.h"
#include "lib/log/files.h"
#include "lib/log/line.h"
#include "policy/render.h"

int state_folder_open(struct state_folder *folder, const struct log_options *options,
		      struct log **log)
{
	folder->lock = state_folder_lock(&folder->options);
	if (folder->lock < 0)
		return folder->lock;
	folder->protect_error = state_folder_protect(&folder->options);
	*log = log_open(folder->options.state_dir, options);
	return *log ? 0 : -ENOMEM;
}

void state_folder_close(struct state_folder *folder)
{
	if (folder->lock >= 0)
		close(folder->lock);
	folder->lock = -EBADF;
}

/* With no policy, the engine itself writes only the closed file. */
static bool has_net_from_activate(const char *state_dir)
{
	char path[PATH_MAX];

	return !path_join(path, state_dir, STORE_PARTITION_FILE) && !access(path, F_OK) &&
	       !file_holds(path, closed_partition_file, strlen(closed_partition_file));
}

/* `verify --record` numbers generations too, but writes none of these records. */
static bool file_shows_policy_in_force(const char *state_dir, uint64_t number)
{
	struct log_file file;
	struct log_line line;
	const char *text;
	size_t length;
	bool readable = log_file_open(&file, state_dir, number) == 0, found = false;

	while (readable && !found && log_file_next(&file, &text, &length) > 0)
		found = log_line_parse(text, length, &line) && line.generation &&
			(log_line_is(&line, "decision") || log_line_is(&line, "role") ||
			 log_line_is(&line, "posture"));
	log_file_close(&file);
	return found;
}

/* It looks back as far as the last file that starts with a whole record. */
static bool log_shows_policy_in_force(const char *state_dir)
{
	struct log_file_numbers files = { 0 };
	size_t left = log_files_list(state_dir, &files) ? 0 : files.count;
	bool found = false;
	int64_t start;

	while (!found && left--) {
		found = file_shows_policy_in_force(state_dir, files.items[left]);
		if (log_file_start_time(state_dir, files.items[left], &start) == 0)
			break;
	}
	array_free(&files);
	return found;
}

int state_folder_load(const char *state_dir, struct found_state *found, struct diags *diags)
{
	int error = store_load(state_dir, &found->state, diags);

	if (error == -EBADMSG)
		return store_set_aside(state_dir, found->set_aside);
	if (error && error != -ENOENT)
		return error;
	found->blank = error && !has_net_from_activate(state_dir);
	found->lost = !found->state.in_force && log_shows_policy_in_force(state_dir);
	return 0;
}

static int save_state(struct state_folder *folder, struct save *save)
{
	const char *path = folder->options.state_dir;
	int error;

	save->save_state |=
		save->task == SAVE_AND_TIDY && save->state.in_force && !store_exists(path);
	if (!save->save_state)
		return 0;
	folder->unpruned = true;
	error = state_folder_make(&folder->options);
	return error ? error : store_save(path, &save->state);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* Until we have written one, the last run's file knows more of the fabric than we do. */
static bool net_is_in_place(const struct state_folder *folder, const char *path)
{
	struct stat found;

	return stat(path, &found) == 0 && found.st_size &&
	       (!folder->net_written.st_ino || is_same_file(&found, &folder->net_written));
}

static int save_net(struct state_folder *folder, struct save *save)
{
	char path[PATH_MAX];
	int error = path_join(path, folder->options.state_dir, STORE_PARTITION_FILE);

	if (error)
		return error;
	if (!save->save_net) {
		save->save_net = !net_is_in_place(folder, path);
		return 0;
	}
	error = save->net.failed ? -ENOMEM :
				   file_publish(path, save->net.data, save->net.length, 0600);
	if (!error && stat(path, &folder->net_written))
		error = -errno;
	save->save_net = error;
	return error;
}

static void tidy(struct state_folder *folder, struct save *save)
{
	if (folder->protect_error)
		folder->protect_error = state_folder_protect(&folder->options);
	if (save->log_error)
		return;
	log_tick(save->log);
	if (folder->unpruned && !save->state_error) {
		store_prune(folder->options.state_dir, &save->state);
		folder->unpruned = false;
	}
}

void state_folder_save(struct state_folder *folder, struct save *save)
{
	if (!save->log_error)
		save->log_error = log_commit(save->log);
	if (!save->state_error)
		save->state_error = save_state(folder, save);
	if (!save->state_error)
		save->net_error = save_net(folder, save);
	if (save->task == SAVE_AND_TIDY)
		tidy(folder, save);
	if (save->task == SAVE_AND_ROTATE_KEY)
		save->rotate_error = log_rotate_key(save->log, save->actor);
	save->protect_error = folder->protect_error;
}
