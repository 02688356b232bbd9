/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the policy folder and looks at files, without hanging when their disk does. */
#include "engine/store/folder_store.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define FIX_DISK "check the disk or file server that holds it"
#define START_UP_PAUSE_MS 100

struct policy_job {
	char folder[PATH_MAX];
	struct bundle *previous;
	struct bundle *bundle;
	struct diags diags;
};

struct look_job {
	json_t *(*look)(const json_t *question);
	json_t *question;
	json_t *answer;
};

struct disk {
	struct io_thread *policy_thread;
	struct io_thread *look_thread;
	bool polled; /* the last read was begun by disk_poll_policy(), which has yet to take it */

	/* Each is its thread's while that runs. */
	struct policy_job policy;
	struct look_job look;
};

const char *disk_strerror(int error)
{
	return error == -ETIME ? "the disk does not answer" : strerror(-error);
}

static void read_policy(void *context)
{
	struct policy_job *job = context;

	job->bundle = bundle_read(job->folder, job->previous, &job->diags);
}

static void clear_policy_job(struct policy_job *job)
{
	bundle_unref(job->previous);
	bundle_unref(job->bundle);
	diags_free(&job->diags);
	job->previous = job->bundle = NULL;
	job->diags = (struct diags){ 0 };
}

static void start_reading(struct plugin *plugin, bool polled)
{
	struct disk *disk = plugin->disk;

	clear_policy_job(&disk->policy);
	disk->policy.previous = bundle_ref(plugin->state.in_force);
	disk->polled = polled;
	io_thread_start(disk->policy_thread);
}

static struct bundle *take_bundle(struct disk *disk, struct diags *diags)
{
	struct bundle *bundle = bundle_ref(disk->policy.bundle);

	diags_merge(diags, &disk->policy.diags);
	clear_policy_job(&disk->policy);
	disk->polled = false;
	return bundle;
}

void disk_tick(struct plugin *plugin)
{
	if (io_thread_poll(plugin->disk->policy_thread) == -ETIME)
		alarm_raise(plugin, "policy_unreadable", "",
			    FIX_DISK "; until then the policy in force stays, and leases go on",
			    "cannot read the policy folder %s: %s", plugin->options.policy_dir,
			    disk_strerror(-ETIME));
	else
		alarm_clear(plugin, "policy_unreadable", "");
}

struct bundle *disk_read_policy(struct plugin *plugin, struct diags *diags)
{
	struct disk *disk = plugin->disk;
	/* An earlier read may have missed the edit that this one is for. */
	int error = io_thread_wait(disk->policy_thread);

	if (!error) {
		start_reading(plugin, false);
		error = io_thread_wait(disk->policy_thread);
	}
	disk_tick(plugin);
	if (!error)
		return take_bundle(disk, diags);
	diag_error(diags, NOWHERE, "cannot read the policy folder %s: %s; " FIX_DISK,
		   plugin->options.policy_dir, disk_strerror(error));
	return NULL;
}

bool disk_poll_policy(struct plugin *plugin, int64_t patience, struct bundle **bundle,
		      struct diags *diags)
{
	struct disk *disk = plugin->disk;

	if (io_thread_wait_up_to(disk->policy_thread, patience))
		return false;
	if (!disk->polled || patience) {
		start_reading(plugin, true);
		if (io_thread_wait_up_to(disk->policy_thread, patience))
			return false;
	}
	*bundle = take_bundle(disk, diags);
	return true;
}

static void run_look(void *context)
{
	struct look_job *job = context;

	job->answer = job->look(job->question);
	json_decref(job->question);
}

int disk_look(struct plugin *plugin, json_t *(*look)(const json_t *question), json_t *question,
	      json_t **answer)
{
	struct disk *disk = plugin->disk;
	int error = question ? io_thread_wait(disk->look_thread) : -ENOMEM;

	*answer = NULL;
	if (error) {
		json_decref(question);
		return error;
	}
	json_decref(disk->look.answer); /* one that came too late */
	disk->look = (struct look_job){ look, question, NULL };
	error = io_thread_run(disk->look_thread);
	if (error)
		return error;
	*answer = disk->look.answer;
	disk->look.answer = NULL;
	return *answer ? 0 : -ENOMEM;
}

static json_t *compare_files(const json_t *paths)
{
	struct stat one, other;

	return json_boolean(stat(json_string_value(json_array_get(paths, 0)), &one) == 0 &&
			    stat(json_string_value(json_array_get(paths, 1)), &other) == 0 &&
			    one.st_dev == other.st_dev && one.st_ino == other.st_ino);
}

int disk_same_file(struct plugin *plugin, const char *one, const char *other)
{
	json_t *same;
	int error;

	if (strcmp(one, other) == 0)
		return 1;
	/* A path need not be UTF-8. */
	error = disk_look(plugin, compare_files,
			  json_pack("[oo]", json_string_nocheck(one), json_string_nocheck(other)),
			  &same);
	return error ? error : json_is_true(same);
}

/* OpenSM keeps its signals blocked until its plugins have started. */
static bool is_told_to_exit(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 &&
	       (sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT));
}

int disk_run_at_start(struct plugin *plugin, struct io_thread *thread)
{
	int error = io_thread_run(thread);

	if (error)
		plugin_log(plugin, OSM_LOG_SYS,
			   "ALARM start_up: OpenSM waits for the state folder %s: %s; " FIX_DISK,
			   plugin->options.state_dir, disk_strerror(error));
	while (error && !is_told_to_exit()) {
		poll(NULL, 0, START_UP_PAUSE_MS);
		error = io_thread_poll(thread);
	}
	return error;
}

int disk_create(struct plugin *plugin)
{
	struct disk *disk = calloc(1, sizeof(*disk));
	int64_t timeout = plugin->options.disk_timeout;

	if (!disk)
		return -ENOMEM;
	plugin->disk = disk;
	memcpy(disk->policy.folder, plugin->options.policy_dir, sizeof(disk->policy.folder));
	disk->policy_thread = io_thread_new(read_policy, NULL, &disk->policy, timeout);
	disk->look_thread = io_thread_new(run_look, NULL, &disk->look, timeout);
	return disk->policy_thread && disk->look_thread ? 0 : -ENOMEM;
}

void disk_destroy(struct plugin *plugin)
{
	struct disk *disk = plugin->disk;
	bool ended;

	if (!disk)
		return;
	ended = io_thread_free(disk->policy_thread);
	if (!io_thread_free(disk->look_thread) || !ended)
		return;
	clear_policy_job(&disk->policy);
	json_decref(disk->look.answer);
	free(disk);
}
