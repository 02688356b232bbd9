/* SPDX-License-Identifier: BSD-2-Clause */
/* The helper as a child that inherits next to nothing of OpenSM's. */
#include "engine/service/helper_process.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/service/channel.h"

#define BUILD_SUBFOLDER "/.libs/"
#define LIBRARY_PATH "LD_LIBRARY_PATH="
#define REAP_TRIES 200

void helper_find(char program[PATH_MAX])
{
	static const char installed[] = IBTENANT_LIBEXEC_DIR "/" HELPER_NAME;
	const char *subfolder;
	char plugin[PATH_MAX];
	Dl_info info;

	memcpy(program, installed, sizeof(installed));
	if (!dladdr(installed, &info) || !info.dli_fname || !realpath(info.dli_fname, plugin))
		return;
	subfolder = strstr(plugin, BUILD_SUBFOLDER);
	if (subfolder && !strchr(subfolder + strlen(BUILD_SUBFOLDER), '/'))
		snprintf(program, PATH_MAX, "%.*s/" HELPER_NAME, (int)(subfolder - plugin), plugin);
}

/* Its standard input is the socket. It keeps OpenSM's standard error, and no other descriptor. */
static int plan_descriptors(posix_spawn_file_actions_t *actions, int fd)
{
	int error = posix_spawn_file_actions_adddup2(actions, fd, STDIN_FILENO);

	if (!error)
		error = posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null",
							 O_WRONLY, 0);
	return error ? error : posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
}

static int spawn(pid_t *pid, const char *const *words, int fd)
{
	/* What is preloaded into OpenSM is not meant for the helper, nor are proxies. */
	char *environment[2] = { NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int error;

	for (char **variable = environ; variable && *variable; variable++)
		if (strncmp(*variable, LIBRARY_PATH, strlen(LIBRARY_PATH)) == 0)
			environment[0] = *variable;
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);
	error = plan_descriptors(&actions, fd);
	if (!error)
		error = posix_spawn(pid, words[0], &actions, &attributes, (char *const *)words,
				    environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -error;
}

int helper_start(struct helper_process *process, const char *program, const struct options *options)
{
	const struct store_options *store = &options->store;
	const char *const settings[][2] = {
		{ "--state", options->state_dir },   { "--store", store->urls },
		{ "--store-prefix", store->prefix }, { "--store-ca", store->ca },
		{ "--store-cert", store->cert },     { "--store-key", store->key },
		{ "--store-login", store->login },
	};
	const char *words[2 * ARRAY_SIZE(settings) + 3] = { program, CHANNEL_VERB };
	size_t count = 2;
	int ends[2], error;
	pid_t pid = 0;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (!settings[i][1][0])
			continue;
		words[count++] = settings[i][0];
		words[count++] = settings[i][1];
	}
	process->dying.failed = false;
	if (!array_reserve(&process->dying, 1))
		return -ENOMEM;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	error = spawn(&pid, words, ends[1]);
	close(ends[1]);
	if (error)
		close(ends[0]);
	process->pid = error ? 0 : pid;
	return error ? error : ends[0];
}

/* Asked before a kill too: where SIGCHLD is ignored, the id may be another's by now. */
static bool is_reaped(pid_t pid)
{
	return waitpid(pid, NULL, WNOHANG) != 0;
}

void helper_kill(struct helper_process *process)
{
	if (process->pid && !is_reaped(process->pid)) {
		kill(process->pid, SIGKILL);
		array_add(&process->dying, process->pid);
	}
	process->pid = 0;
}

void helper_reap(struct helper_process *process)
{
	array_keep_if(pid, &process->dying, !is_reaped(*pid));
}

void helper_finish(struct helper_process *process)
{
	helper_kill(process);
	for (int tries = 0; process->dying.count && tries < REAP_TRIES; tries++) {
		poll(NULL, 0, 1);
		helper_reap(process);
	}
	array_free(&process->dying);
}
