/* SPDX-License-Identifier: BSD-2-Clause */
/* The plugin's reads and writes in the state folder. */
#include "engine/store/state_folder.h"

#include <errno.h>

#include "lib/base/file.h"
#include "engine/store/modes.h"

static int save_state(struct persist_job *job)
{
	const char *folder = job->options.state_dir;
	int error;

	job->save_state |=
		job->task == PERSIST_TIDY && job->state.in_force && !store_exists(folder);
	if (!job->save_state)
		return 0;
	job->unpruned = true;
	error = state_folder_make(&job->options);
	return error ? error : store_save(folder, &job->state);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* Until we have written one, the last run's file knows more of the fabric than we do. */
static bool net_is_in_place(const struct persist_job *job, const char *path)
{
	struct stat found;

	return stat(path, &found) == 0 && found.st_size &&
	       (!job->net_written.st_ino || is_same_file(&found, &job->net_written));
}

static int save_net(struct persist_job *job)
{
	char path[PATH_MAX];
	int error = path_join(path, job->options.state_dir, STORE_PARTITION_FILE);

	if (error)
		return error;
	if (!job->save_net) {
		job->save_net = !net_is_in_place(job, path);
		return 0;
	}
	error = job->net.failed ? -ENOMEM :
				  file_publish(path, job->net.data, job->net.length, 0600);
	if (!error && stat(path, &job->net_written))
		error = -errno;
	job->save_net = error;
	return error;
}

static void tidy(struct persist_job *job)
{
	if (job->protect_error)
		job->protect_error = state_folder_protect(&job->options);
	if (job->log_error)
		return;
	log_tick(job->log);
	if (job->unpruned && !job->state_error) {
		store_prune(job->options.state_dir, &job->state);
		job->unpruned = false;
	}
}

static void save(struct persist_job *job)
{
	if (!job->log_error)
		job->log_error = log_commit(job->log);
	if (!job->state_error)
		job->state_error = save_state(job);
	if (!job->state_error)
		job->net_error = save_net(job);
}

void persist_job_run(void *context)
{
	struct persist_job *job = context;

	switch (job->task) {
	case PERSIST_OPEN:
		job->lock = state_folder_lock(&job->options);
		if (job->lock < 0)
			break;
		job->protect_error = state_folder_protect(&job->options);
		job->log = log_open(job->options.state_dir, &job->log_options);
		break;
	case PERSIST_LOAD:
		job->state_error =
			found_state_read(job->options.state_dir, &job->found, &job->diags);
		break;
	case PERSIST_SAVE:
		save(job);
		break;
	case PERSIST_TIDY:
		save(job);
		tidy(job);
		break;
	case PERSIST_ROTATE:
		save(job);
		job->rotate_error = log_rotate_key(job->log, job->actor);
		break;
	case PERSIST_CLOSE:
		log_close(job->log);
	}
}
