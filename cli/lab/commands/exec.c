/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * `lab exec`.
 *
 * The simulator's library builds a ./sys-PID folder for each program, gives up where it cannot,
 * and leaves it behind unless the program calls exit(). It also waits for ever for a simulator
 * that is gone. So this command stays around, to watch over the program and clear up after it.
 */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/lab/lab.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* As a shell reports them. */
enum {
	EXIT_NOT_RUNNABLE = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNAL_BASE = 128
};

enum {
	OPTION_HOST,
	OPTION_SM
};

static const struct cli_option options[] = {
	[OPTION_HOST] = { "host", "NAME", "run on this host, host:port, switch or port GUID" },
	[OPTION_SM] = { "sm", "NAME",
			"use this manager's port and folders (default: the master's)" },
	{ 0 },
};

static void remove_leftovers(struct lab *lab)
{
	DIR *folder = opendir(".");
	struct dirent *entry;
	uint64_t pid;

	while (folder && (entry = readdir(folder)))
		if (!strncmp(entry->d_name, "sys-", 4) && parse_u64(entry->d_name + 4, &pid) &&
		    !process_exists((pid_t)pid) &&
		    !access(lab_text(lab, "%s/sys/class/infiniband/ibsim0", entry->d_name), F_OK))
			folder_remove(entry->d_name);
	if (folder)
		closedir(folder);
}

/* A writable stand-in for the current folder, with a link to each thing in it. NULL on error. */
static const char *mirror_current_folder(struct lab *lab)
{
	const char *mirror = lab_text(lab, "%s/exec-%d", lab->dir, (int)getpid());
	const char *here = lab_absolute(lab, ".");
	int error = folder_make(mirror, 0700);
	DIR *folder = opendir(".");
	struct dirent *entry;

	while (!error && folder && (entry = readdir(folder)))
		if (symlink(lab_text(lab, "%s/%s", here, entry->d_name),
			    lab_text(lab, "%s/%s", mirror, entry->d_name)) &&
		    errno != EEXIST)
			error = -errno;
	if (folder)
		closedir(folder);
	if (error)
		lab_fail(lab, "cannot write in %s: %s", mirror, strerror(-error));
	return error ? NULL : mirror;
}

/* Returns the program's exit code, or -1 if the simulator ended first. */
static int supervise(struct lab *lab, pid_t child, const sigset_t *signals)
{
	const struct timespec interval = { .tv_nsec = 200000000 };
	siginfo_t signal_info;
	int status;

	while (waitpid(child, &status, WNOHANG) != child) {
		int received = sigtimedwait(signals, &signal_info, &interval);

		/* What the terminal sends has reached the program too. */
		if (received > 0 && received != SIGCHLD && signal_info.si_code != SI_KERNEL)
			kill(child, received);
		if (received < 0 && !process_running(&lab->simulator)) {
			process_kill_children();
			return lab_fail(lab,
					"the lab's simulator ended while the command was running");
		}
	}
	return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static int run_program(struct lab *lab, const struct launch *launch)
{
	static const int watched[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct process child;
	sigset_t signals;
	int error;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
		sigaddset(&signals, watched[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	error = process_start(launch, &child);
	if (!error)
		return supervise(lab, child.pid, &signals);
	lab_fail(lab, "cannot run %s: %s%s", launch->argv[0], strerror(-error),
		 error == -ENOENT ? "; smpquery and its kin are in the infiniband-diags package" :
				    "");
	return error == -ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
}

static int build_environment(struct lab *lab, const struct arguments *arguments,
			     struct environment *settings)
{
	const char *name = arguments->values[OPTION_SM], *host = arguments->values[OPTION_HOST];
	const struct manager *manager = name ? lab_require_manager(lab, name) : lab_master(lab);
	const char *path = getenv("PATH"), *node;
	char own_folder[PATH_MAX] = "/usr/bin";

	if (!manager)
		return -1;
	node = host ? endport_node(lab, lab_master(lab)->policy_dir, host) : manager->node;
	if (!node)
		return -1;
	program_own_folder(own_folder);
	array_add(settings, lab_text(lab, "PATH=%s:%s:/usr/local/sbin:/usr/sbin:/sbin", own_folder,
				     path && *path ? path : "/usr/bin:/bin"));
	array_add(settings, lab_text(lab, "IBTENANT_STATE=%s", manager->state_dir));
	array_add(settings, lab_text(lab, "IBTENANT_POLICY=%s", manager->policy_dir));
	array_add(settings, lab_text(lab, "IBTENANT_OPENSM_CONF=%s",
				     manager_path(lab, manager, "opensm.conf")));
	array_add(settings,
		  lab_text(lab, "IBTENANT_OPENSM_CACHE=%s", manager_path(lab, manager, "")));
	if (lab->etcd_count)
		array_add(settings, lab_text(lab, "ETCDCTL_ENDPOINTS=%s", etcd_urls(lab)));
	return simulator_environment(lab, node, settings);
}

static int exec(struct lab *lab, const struct arguments *arguments)
{
	struct environment settings = { 0 };
	struct launch launch = { .argv = (const char *const *)arguments->words,
				 .settings = &settings };
	bool writable = !access(".", W_OK);
	int exit_code = -1;

	if (lab->cli->json)
		return lab_fail(lab, "`lab exec` prints only what its command does; put --json "
				     "after the command");
	if (lab_require_running(lab))
		return -1;
	lab_unlock(lab);
	if (!build_environment(lab, arguments, &settings) && !simulator_drop_dead_clients(lab)) {
		launch.folder = writable ? NULL : mirror_current_folder(lab);
		if (writable || launch.folder)
			exit_code = run_program(lab, &launch);
	}
	if (launch.folder)
		folder_remove(launch.folder);
	else
		remove_leftovers(lab);
	array_free(&settings);
	return exit_code;
}

const struct command lab_exec_command = {
	.name = "exec",
	.usage = "COMMAND [ARGUMENT...]",
	.summary = "run a program on the lab's fabric",
	.description = "The program sees the simulated fabric in place of this host's cards, from "
		       "the subnet "
		       "manager's port unless --host says otherwise. IBTENANT_STATE and "
		       "IBTENANT_POLICY name "
		       "the lab's folders. Exits with the program's code, 127 if there is no such "
		       "program, "
		       "or 2 if the lab is not running.\n"
		       "\n"
		       "Examples:\n"
		       "  ibtenant lab exec --host gpu001 smpquery -D pkeys 0\n"
		       "  ibtenant lab exec ibtenant why gpu001 gpu002\n"
		       "  ibtenant lab exec bash",
	.options = options,
	.min_words = 1,
	.max_words = -1,
	.words_end_the_options = true,
	.run = lab_run,
	.form = &(const struct lab_form){ exec },
};
