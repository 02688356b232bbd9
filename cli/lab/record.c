/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding, locking, loading and saving a lab. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/lab/lab.h"
#include "cli/paths.h"
#include "lib/base/file.h"

#define RECORD_VERSION 1
#define RECORD_NAME "lab.json"
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@"

static const char *format_text(struct lab *lab, const char *format, va_list args) PRINTF_LIKE(2, 0);

static const char *format_text(struct lab *lab, const char *format, va_list args)
{
	struct buf text = { 0 };
	const char *copy;

	buf_vprintf(&text, format, args);
	copy = text.failed || !lab->arena ? NULL : arena_strdup(lab->arena, buf_text(&text));
	buf_free(&text);
	if (!copy) {
		/* Whatever is running is on record, for `lab down`. */
		fputs("error: out of memory\n", stderr);
		exit(EXIT_TROUBLE);
	}
	return copy;
}

const char *lab_text(struct lab *lab, const char *format, ...)
{
	const char *text;
	va_list args;

	va_start(args, format);
	text = format_text(lab, format, args);
	va_end(args);
	return text;
}

int lab_fail(struct lab *lab, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	cli_fail(lab->cli, "%s", format_text(lab, format, args));
	va_end(args);
	return -1;
}

const char *lab_absolute(struct lab *lab, const char *path)
{
	char resolved[PATH_MAX];

	return lab_text(lab, "%s", path_make_absolute(path, resolved) ? resolved : path);
}

const char *lab_command_prefix(struct lab *lab)
{
	const char *path = lab->cli->state_dir, *from_environment = getenv("IBTENANT_STATE");
	const char *quoted = "";

	if (!lab->cli->state_given || (from_environment && !strcmp(from_environment, path)))
		return "ibtenant";
	if (!path[strspn(path, SHELL_SAFE)])
		return lab_text(lab, "ibtenant --state %s", path);
	for (; *path; path++)
		quoted = lab_text(lab, "%s%s%c", quoted, *path == '\'' ? "'\\'" : "", *path);
	return lab_text(lab, "ibtenant --state '%s'", quoted);
}

static json_t *manager_to_json(const struct manager *manager)
{
	return json_pack("{ss ss ss ss ss sb sO sO si ss sI}", "name", manager->name, "node",
			 manager->node, "port", manager->port, "state_dir", manager->state_dir,
			 "policy_dir", manager->policy_dir, "plugin", manager->plugin,
			 "opensm_options", manager->opensm_options, "plugin_options",
			 manager->plugin_options, "pid", manager->process.pid, "identity",
			 manager->process.identity, "log_start", (json_int_t)manager->log_start);
}

int lab_save(struct lab *lab)
{
	const char *path = lab_text(lab, "%s/" RECORD_NAME, lab->dir);
	json_t *managers = json_array(), *record;
	bool complete = true;
	char *text;
	int error;

	for (size_t i = 0; i < lab->manager_count; i++)
		complete &= !json_array_append_new(managers, manager_to_json(&lab->managers[i]));
	record = json_pack("{si sb ss ss si ss si si so}", "v", RECORD_VERSION, "private_state",
			   lab->private_state, "socket_name", lab->socket_name, "client_library",
			   lab->client_library, "pid", lab->simulator.pid, "identity",
			   lab->simulator.identity, "switches", lab->switch_count, "ports",
			   lab->port_count, "managers", managers);
	text = complete ? json_dumps(record, JSON_INDENT(2)) : NULL;
	json_decref(record);
	if (!text)
		return lab_fail(lab, "cannot record the lab: give paths and options in UTF-8");
	error = file_publish(path, text, strlen(text), 0600);
	free(text);
	if (error)
		return lab_fail(lab, "cannot write %s: %s", path, strerror(-error));
	lab->exists = true;
	return 0;
}

static bool load_process(json_t *object, struct process *process)
{
	const char *identity;

	if (json_unpack(object, "{si ss}", "pid", &process->pid, "identity", &identity))
		return false;
	snprintf(process->identity, sizeof(process->identity), "%s", identity);
	return true;
}

static bool load_manager(struct lab *lab, json_t *object)
{
	struct manager *manager = &lab->managers[lab->manager_count];
	const char *name, *node, *port, *state_dir, *policy_dir;
	json_t *opensm_options, *plugin_options;
	json_int_t log_start;
	int plugin;

	if (lab->manager_count == LAB_MAX_MANAGERS ||
	    json_unpack(object, "{ss ss ss ss ss sb so so sI}", "name", &name, "node", &node,
			"port", &port, "state_dir", &state_dir, "policy_dir", &policy_dir, "plugin",
			&plugin, "opensm_options", &opensm_options, "plugin_options",
			&plugin_options, "log_start", &log_start))
		return false;
	*manager = (struct manager){
		.name = lab_text(lab, "%s", name),
		.node = lab_text(lab, "%s", node),
		.port = lab_text(lab, "%s", port),
		.state_dir = lab_text(lab, "%s", state_dir),
		.policy_dir = lab_text(lab, "%s", policy_dir),
		.plugin = plugin,
		.opensm_options = json_incref(opensm_options),
		.plugin_options = json_incref(plugin_options),
		.log_start = log_start,
	};
	lab->manager_count++;
	return load_process(object, &manager->process);
}

static bool load_record(struct lab *lab, json_t *record)
{
	const char *socket_name, *client_library;
	int version, private_state;
	json_t *managers, *manager;
	size_t i;

	if (json_unpack(record, "{si sb ss ss si si so}", "v", &version, "private_state",
			&private_state, "socket_name", &socket_name, "client_library",
			&client_library, "switches", &lab->switch_count, "ports", &lab->port_count,
			"managers", &managers) ||
	    version != RECORD_VERSION)
		return false;
	lab->private_state = private_state;
	lab->socket_name = lab_text(lab, "%s", socket_name);
	lab->client_library = lab_text(lab, "%s", client_library);
	json_array_foreach(managers, i, manager)
		if (!load_manager(lab, manager))
			return false;
	return lab->manager_count && load_process(record, &lab->simulator);
}

static int load(struct lab *lab)
{
	const char *path = lab_text(lab, "%s/" RECORD_NAME, lab->dir);
	json_t *record;

	if (access(path, F_OK) && errno == ENOENT)
		return 0;
	record = json_load_file(path, 0, NULL);
	lab->exists = record && load_record(lab, record);
	json_decref(record);
	if (!lab->exists)
		return lab_fail(lab,
				"%s is damaged or from another version; end this lab's ibsim and "
				"opensm yourself, then remove %s",
				path, lab->dir);
	return 0;
}

/* A record names processes to signal and a library to load, so nobody else may have written it. */
static int check_own_folder(struct lab *lab, const char *path)
{
	struct stat status;

	if (lstat(path, &status))
		return errno == ENOENT ? 0 :
					 lab_fail(lab, "cannot use %s: %s", path, strerror(errno));
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 0022))
		return lab_fail(lab,
				"%s is not a folder that only you can write to; run as its owner, "
				"or choose another with --state",
				path);
	return 0;
}

/* Leaves lab->lock at -1 if there is no such folder. */
static int lock_and_load(struct lab *lab)
{
	struct stat status;

	if ((!lab->cli->state_given && check_own_folder(lab, lab->state_dir)) ||
	    check_own_folder(lab, lab->dir))
		return -1;
	lab->lock = open(lab->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lab->lock < 0 && errno == ENOENT)
		return 0;
	if (lab->lock < 0 || flock(lab->lock, LOCK_EX) || fstat(lab->lock, &status))
		return lab_fail(lab, "cannot lock %s: %s", lab->dir, strerror(errno));
	if (!status.st_nlink) {
		lab_unlock(lab);
		return 0;
	}
	return load(lab);
}

int lab_create(struct lab *lab)
{
	int error = folder_make(lab->state_dir, lab->cli->state_given ? 0750 : 0700);

	if (!error && mkdir(lab->dir, 0700))
		error = -errno;
	if (error == -EEXIST)
		return lab_fail(lab,
				"%s is in the way, or another lab is starting there; choose "
				"another folder with --state",
				lab->dir);
	if (error)
		return lab_fail(
			lab,
			"cannot create %s: %s; choose a folder that you can write to with --state",
			lab->dir, strerror(-error));
	lab->private_state = !lab->cli->state_given;
	return lock_and_load(lab);
}

void lab_unlock(struct lab *lab)
{
	if (lab->lock >= 0)
		close(lab->lock);
	lab->lock = -1;
}

void lab_forget_managers(struct lab *lab)
{
	for (size_t i = 0; i < lab->manager_count; i++) {
		json_decref(lab->managers[i].opensm_options);
		json_decref(lab->managers[i].plugin_options);
	}
	lab->manager_count = 0;
}

static const char *choose_state_dir(struct lab *lab)
{
	const char *temporary = getenv("TMPDIR");

	if (lab->cli->state_given)
		return lab_absolute(lab, lab->cli->state_dir);
	return lab_text(lab, "%s/ibtenant-lab-%u",
			lab_absolute(lab, temporary && *temporary ? temporary : "/tmp"),
			(unsigned int)geteuid());
}

int lab_run(struct cli *cli, const struct arguments *arguments, lab_action *action)
{
	struct lab lab = { .cli = cli, .arena = arena_new(), .lock = -1 };
	int exit_code;

	lab.state_dir = choose_state_dir(&lab);
	lab.dir = lab_text(&lab, "%s/lab", lab.state_dir);
	exit_code = lock_and_load(&lab) ? EXIT_TROUBLE : action(&lab, arguments);
	lab_unlock(&lab);
	lab_forget_managers(&lab);
	arena_free(lab.arena);
	return exit_code < 0 ? EXIT_TROUBLE : exit_code;
}

int lab_require_running(struct lab *lab)
{
	if (!lab->exists)
		return lab_fail(lab, "no lab is running in %s; start one with `%s lab up`",
				lab->state_dir, lab_command_prefix(lab));
	if (!process_running(&lab->simulator))
		return lab_fail(lab,
				"the lab's simulator is not running any more; see %s/ibsim.log, "
				"then clear up with `%s lab down`",
				lab->dir, lab_command_prefix(lab));
	return 0;
}

struct manager *lab_find_manager(struct lab *lab, const char *name)
{
	for (size_t i = 0; i < lab->manager_count; i++)
		if (!strcmp(lab->managers[i].name, name))
			return &lab->managers[i];
	return NULL;
}

struct manager *lab_require_manager(struct lab *lab, const char *name)
{
	struct manager *manager = lab_find_manager(lab, name);

	if (!manager)
		lab_fail(lab, "the lab has no subnet manager named \"%s\"; `lab status` lists them",
			 name);
	return manager;
}
