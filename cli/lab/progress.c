/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows a manager through its OpenSM's log and its plugin's status. */
#include "cli/lab/progress.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/lab/managers.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/control/control.h"

#define STATUS_TIMEOUT (30 * SECOND)
#define MAX_LOG ((size_t)1 << 30)

/* What OpenSM logs, whatever its log_flags, given the levels that config.c sets. */
#define LOG_SWEEP_START "* INITIATING HEAVY SWEEP *"
#define LOG_SWEEP_END "* SUBNET UP "
#define LOG_SWEEP_ERRORS "0x80 -> Errors during initialization\n"
#define LOG_ROLE "0x80 -> Entering "
#define LOG_STANDBY LOG_ROLE "STANDBY state\n"
#define LOG_NO_PLUGIN "0x01 -> osm_epi_construct: "

int64_t manager_log_size(struct lab *lab, const struct manager *manager)
{
	struct stat status;

	return stat(manager_path(lab, manager, "opensm.log"), &status) ? 0 : status.st_size;
}

/* Extends `text`, which holds the log from `start` on, by what has been written since. */
static const char *follow_log(struct lab *lab, const struct manager *manager, int64_t start,
			      struct buf *text)
{
	int log = open(manager_path(lab, manager, "opensm.log"), O_RDONLY | O_CLOEXEC);

	if (log >= 0) {
		if (lseek(log, start + (off_t)text->length, SEEK_SET) >= 0)
			file_read_fd(log, MAX_LOG, text);
		close(log);
	}
	return buf_text(text);
}

json_t *manager_plugin_status(const struct manager *manager)
{
	json_t *request = json_pack("{ss}", "command", "status"), *reply = NULL;

	if (manager->plugin)
		control_call(manager->state_dir, request, STATUS_TIMEOUT, &reply);
	json_decref(request);
	return reply;
}

/* OpenSM logs the end of a sweep before it tells the plugin, which then reads the devices. */
static void wait_for_plugin(const struct manager *manager, const struct patience *patience)
{
	bool busy;

	do {
		json_t *reply = manager_plugin_status(manager);
		json_t *status = json_object_get(reply, "result");

		busy = strcmp(json_member_text(status, "phase", "idle"), "idle") != 0 &&
		       strcmp(json_member_text(status, "role", ""), "standby") != 0;
		json_decref(reply);
	} while (busy && patience_wait(patience));
}

static int fail_with_log(struct lab *lab, const struct manager *manager, const char *problem)
{
	lab_fail(lab, "the subnet manager \"%s\" %s", manager->name, problem);
	lab_quote_log(lab, manager_path(lab, manager, "opensm.log"));
	if (!process_running(&manager->process))
		lab_quote_log(lab, manager_path(lab, manager, "output.log"));
	return -1;
}

enum progress {
	STILL_GOING,
	FINISHED,
	FINISHED_WITH_ERRORS,
	PLUGIN_MISSING
};

static enum progress start_progress(const char *log)
{
	if (strstr(log, LOG_NO_PLUGIN))
		return PLUGIN_MISSING;
	return strstr(log, LOG_SWEEP_END) || strstr(log, LOG_STANDBY) ? FINISHED : STILL_GOING;
}

/* A sweep that was under way may have read the files before they changed: it does not count. */
static enum progress sweep_progress(const char *log)
{
	log = strstr(log, LOG_SWEEP_START);
	if (!log)
		return STILL_GOING;
	if (strstr(log, LOG_SWEEP_END) || strstr(log, LOG_STANDBY))
		return FINISHED;
	return strstr(log, LOG_SWEEP_ERRORS) ? FINISHED_WITH_ERRORS : STILL_GOING;
}

static int await(struct lab *lab, const struct manager *manager, int64_t log_start, int64_t timeout,
		 enum progress (*progress_of)(const char *log))
{
	struct patience patience = patience_for(timeout);
	char duration[DURATION_TEXT_SIZE];
	enum progress progress;
	struct buf log = { 0 };
	bool running;

	do {
		running = process_running(&manager->process) && process_running(&lab->simulator);
		progress = progress_of(follow_log(lab, manager, log_start, &log));
	} while (running && progress == STILL_GOING && patience_wait(&patience));
	buf_free(&log);

	if (lab_require_running(lab))
		return -1;
	if (!running)
		return fail_with_log(lab, manager, "has ended");
	if (progress == PLUGIN_MISSING)
		return fail_with_log(lab, manager,
				     "could not load the plugin; build it against this OpenSM");
	if (progress == STILL_GOING)
		return fail_with_log(lab, manager,
				     lab_text(lab,
					      "did not finish a sweep within %s; a large fabric "
					      "needs a longer --timeout",
					      duration_format(duration, timeout)));
	if (progress == FINISHED)
		wait_for_plugin(manager, &patience);
	return progress == FINISHED_WITH_ERRORS;
}

int manager_wait_until_up(struct lab *lab, const struct manager *manager, int64_t timeout)
{
	return await(lab, manager, manager->log_start, timeout, start_progress);
}

int manager_sweep(struct lab *lab, const struct manager *manager, int64_t timeout)
{
	int64_t log_start = manager_log_size(lab, manager);

	if (process_signal(&manager->process, SIGHUP))
		return fail_with_log(lab, manager, "has ended");
	return await(lab, manager, log_start, timeout, sweep_progress);
}

enum manager_role manager_role(struct lab *lab, const struct manager *manager)
{
	enum manager_role role = MANAGER_DISCOVERING;
	struct buf log = { 0 };
	const char *at;

	if (!process_running(&manager->process))
		return MANAGER_STOPPED;
	at = follow_log(lab, manager, manager->log_start, &log);
	while ((at = strstr(at, LOG_ROLE))) {
		at += strlen(LOG_ROLE);
		if (!strncmp(at, "MASTER", strlen("MASTER")))
			role = MANAGER_MASTER;
		else if (!strncmp(at, "STANDBY", strlen("STANDBY")))
			role = MANAGER_STANDBY;
		else
			role = MANAGER_DISCOVERING;
	}
	buf_free(&log);
	return role;
}

const char *manager_role_name(enum manager_role role)
{
	static const char *const names[] = {
		[MANAGER_STOPPED] = "stopped",
		[MANAGER_DISCOVERING] = "discovering",
		[MANAGER_STANDBY] = "standby",
		[MANAGER_MASTER] = "master",
	};

	return names[role];
}

const struct manager *lab_master(struct lab *lab)
{
	for (size_t i = 1; i < lab->manager_count; i++)
		if (manager_role(lab, &lab->managers[i]) == MANAGER_MASTER)
			return &lab->managers[i];
	return &lab->managers[0];
}
