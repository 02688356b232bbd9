/* SPDX-License-Identifier: BSD-2-Clause */
/* The lab's OpenSM processes: starting and ending them, and following their logs. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/lab/lab.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/control/control.h"

#define PLUGIN_FILE "libosmtenant.so"
#define STOP_GRACE (20 * SECOND)
#define STATUS_TIMEOUT (30 * SECOND)
#define MAX_LOG ((size_t)1 << 30)
#define MAX_NAME 32

/* What OpenSM logs, whatever its log_flags, given the levels that config.c sets. */
#define LOG_SWEEP_START "* INITIATING HEAVY SWEEP *"
#define LOG_SWEEP_END "* SUBNET UP "
#define LOG_SWEEP_ERRORS "0x80 -> Errors during initialization\n"
#define LOG_ROLE "0x80 -> Entering "
#define LOG_STANDBY LOG_ROLE "STANDBY state\n"
#define LOG_NO_PLUGIN "0x01 -> osm_epi_construct: "

struct manager *manager_add(struct lab *lab, const char *name)
{
	struct manager *manager = &lab->managers[lab->manager_count];
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");

	if (!length || length > MAX_NAME || name[length]) {
		lab_fail(lab,
			 "\"%s\" cannot name a manager; use up to %d small letters, digits, '-' "
			 "and '_'",
			 name, MAX_NAME);
		return NULL;
	}
	if (lab->manager_count == LAB_MAX_MANAGERS) {
		lab_fail(lab, "a lab has at most %d subnet managers", LAB_MAX_MANAGERS);
		return NULL;
	}
	*manager = (struct manager){
		.name = lab_text(lab, "%s", name),
		.plugin = true,
		.opensm_options = json_object(),
		.plugin_options = json_object(),
	};
	lab->manager_count++;
	return manager;
}

const char *manager_path(struct lab *lab, const struct manager *manager, const char *name)
{
	return lab_text(lab, "%s/sm/%s/%s", lab->dir, manager->name, name);
}

static int64_t log_size(struct lab *lab, const struct manager *manager)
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

/* A link beside the manager's files spares LD_LIBRARY_PATH the rest of the plugin's folder. */
static int link_plugin(struct lab *lab, const struct manager *manager)
{
	const char *link = manager_path(lab, manager, "lib/" PLUGIN_FILE);
	const char *plugin = IBTENANT_LIB_DIR "/" PLUGIN_FILE, *chosen = getenv("IBTENANT_LIB_DIR");
	char own_folder[PATH_MAX];

	if (chosen && *chosen)
		plugin = lab_absolute(lab, lab_text(lab, "%s/" PLUGIN_FILE, chosen));
	else if (!program_own_folder(own_folder) &&
		 !access(lab_text(lab, "%s/.libs", own_folder), F_OK))
		plugin = lab_text(lab, "%s/.libs/" PLUGIN_FILE, own_folder);
	if (access(plugin, R_OK))
		return lab_fail(lab,
				"cannot read the plugin %s: %s; build or install it, or set "
				"IBTENANT_LIB_DIR to its folder",
				plugin, strerror(errno));
	unlink(link);
	if (symlink(plugin, link))
		return lab_fail(lab, "cannot create %s: %s", link, strerror(errno));
	return 0;
}

static int launch_opensm(struct lab *lab, struct manager *manager, const char *program)
{
	const char *argv[] = { program, "--config", "opensm.conf", NULL };
	const char *libraries = getenv("LD_LIBRARY_PATH");
	struct buf settings = { 0 };
	struct launch launch = {
		.argv = argv,
		.settings = &settings,
		.folder = manager_path(lab, manager, ""),
		.input = "/dev/null",
		.output = manager_path(lab, manager, "output.log"),
	};
	int error = simulator_environment(lab, manager->node, &settings);

	settings_add(&settings, "OSM_CACHE_DIR=.");
	settings_add(&settings, "OSM_TMP_DIR=.");
	settings_add(&settings, libraries && *libraries ?
					lab_text(lab, "LD_LIBRARY_PATH=lib:%s", libraries) :
					"LD_LIBRARY_PATH=lib");
	manager->log_start = log_size(lab, manager);
	if (!error) {
		error = process_start(&launch, &manager->process);
		if (error)
			error = lab_fail(lab, "cannot run %s: %s", program, strerror(-error));
	}
	buf_free(&settings);
	return error;
}

int manager_start(struct lab *lab, struct manager *manager)
{
	const char *folder = manager_path(lab, manager, "lib");
	int error = folder_make(folder, 0700);
	char program[PATH_MAX];

	if (error)
		return lab_fail(lab, "cannot create %s: %s", folder, strerror(-error));
	if (program_find("opensm", program))
		return lab_fail(lab, "cannot find opensm; install the opensm package");
	if ((manager->plugin && link_plugin(lab, manager)) || config_write(lab, manager) ||
	    simulator_drop_dead_clients(lab) || launch_opensm(lab, manager, program))
		return -1;
	if (!lab_save(lab))
		return 0;
	process_stop(&manager->process, 0);
	return -1;
}

int manager_stop(struct lab *lab, struct manager *manager, bool kill_at_once)
{
	int error = process_stop(&manager->process, kill_at_once ? 0 : STOP_GRACE);

	if (error)
		return lab_fail(lab, "cannot end opensm, process %d: %s", (int)manager->process.pid,
				strerror(-error));
	/* What the simulator's library leaves after a kill. */
	folder_remove(
		manager_path(lab, manager, lab_text(lab, "sys-%d", (int)manager->process.pid)));
	manager->process = (struct process){ 0 };
	return 0;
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
	int64_t log_start = log_size(lab, manager);

	if (process_signal(&manager->process, SIGHUP))
		return fail_with_log(lab, manager, "has ended");
	return await(lab, manager, log_start, timeout, sweep_progress);
}

const char *manager_role(struct lab *lab, const struct manager *manager)
{
	const char *role = "discovering", *at;
	struct buf log = { 0 };

	if (!process_running(&manager->process))
		return "stopped";
	at = follow_log(lab, manager, manager->log_start, &log);
	while ((at = strstr(at, LOG_ROLE))) {
		at += strlen(LOG_ROLE);
		if (!strncmp(at, "MASTER", strlen("MASTER")))
			role = "master";
		else
			role = strncmp(at, "STANDBY", strlen("STANDBY")) ? "discovering" :
									   "standby";
	}
	buf_free(&log);
	return role;
}

const struct manager *lab_master(struct lab *lab)
{
	for (size_t i = 1; i < lab->manager_count; i++)
		if (!strcmp(manager_role(lab, &lab->managers[i]), "master"))
			return &lab->managers[i];
	return &lab->managers[0];
}
