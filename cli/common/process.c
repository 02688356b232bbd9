/* SPDX-License-Identifier: BSD-2-Clause */
/* Starting, recognising and ending other processes. */
#include "cli/common/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/buf.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define MAX_CAPTURED ((size_t)1 << 20)
#define CAPTURE_TIMEOUT (30 * SECOND)
#define KILL_WAIT (30 * SECOND)
#define SIGNAL_AGAIN (100 * MILLISECOND)

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_THREADS = 20,
	STAT_START_TIME = 22
};

struct process_stat {
	bool ended;
	bool suspended;
	uint64_t parent;
	uint64_t start_time;
};

static bool read_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");
	bool ok = file && fgets(line, size, file);

	if (file)
		fclose(file);
	return ok;
}

static bool read_stat(pid_t pid, struct process_stat *stat)
{
	const char *fields[STAT_START_TIME + 1] = { 0 };
	char path[32], line[1024], *rest;

	snprintf(path, sizeof(path), "/proc/%d/stat", (int)pid);
	if (!read_line(path, line, sizeof(line)))
		return false;
	rest = strrchr(line, ')');
	if (!rest || !rest[1])
		return false;
	rest += 2;
	for (size_t i = STAT_STATE; i < ARRAY_SIZE(fields); i++) {
		fields[i] = strsep(&rest, " ");
		if (!fields[i])
			return false;
	}
	/* A zombie's other threads can still hold its sockets and locks. */
	stat->ended =
		strchr("ZX", fields[STAT_STATE][0]) && strtol(fields[STAT_THREADS], NULL, 10) <= 1;
	stat->suspended = fields[STAT_STATE][0] == 'T';
	return parse_u64(fields[STAT_PARENT], &stat->parent) &&
	       parse_u64(fields[STAT_START_TIME], &stat->start_time);
}

/* False if there is no such process, or it has ended. */
static bool identify(pid_t pid, struct process *process)
{
	struct process_stat stat;
	char boot[40] = "";

	*process = (struct process){ .pid = pid };
	if (pid <= 0 || !read_stat(pid, &stat) || stat.ended)
		return false;
	read_line("/proc/sys/kernel/random/boot_id", boot, sizeof(boot));
	snprintf(process->identity, sizeof(process->identity), "%.36s/%llu", boot,
		 (unsigned long long)stat.start_time);
	return true;
}

bool process_running(const struct process *process)
{
	struct process now;

	return identify(process->pid, &now) && !strcmp(now.identity, process->identity);
}

bool process_exists(pid_t pid)
{
	struct process now;

	return identify(pid, &now);
}

int process_signal(const struct process *process, int signal_number)
{
	if (!process_running(process))
		return -ESRCH;
	return kill(process->pid, signal_number) ? -errno : 0;
}

static bool ends_within(const struct process *process, int64_t limit)
{
	struct patience patience = patience_for(limit);

	do {
		if (!process_running(process))
			return true;
	} while (patience_wait(&patience));
	return false;
}

/* A needless SIGCONT can cancel the stop that a tracer, such as LeakSanitizer, is waiting for. */
static void resume_if_suspended(const struct process *process)
{
	struct process_stat stat;

	if (read_stat(process->pid, &stat) && stat.suspended)
		process_signal(process, SIGCONT);
}

int process_stop(const struct process *process, int64_t grace)
{
	int error;

	/* OpenSM sleeps for ten seconds on a signal that comes just before it lies down. */
	for (; grace > 0; grace -= SIGNAL_AGAIN) {
		if (process_signal(process, SIGTERM) || ends_within(process, SIGNAL_AGAIN))
			break;
		resume_if_suspended(process);
	}
	error = process_signal(process, SIGKILL);
	if (error)
		return error == -ESRCH ? 0 : error;
	return ends_within(process, KILL_WAIT) ? 0 : -ETIMEDOUT;
}

/* Returns how many it found. */
static size_t kill_children_once(void)
{
	DIR *proc = opendir("/proc");
	struct process_stat stat;
	struct dirent *entry;
	size_t found = 0;
	uint64_t pid;

	while (proc && (entry = readdir(proc))) {
		if (!parse_u64(entry->d_name, &pid) || !read_stat((pid_t)pid, &stat) ||
		    stat.parent != (uint64_t)getpid() || kill((pid_t)pid, SIGKILL))
			continue;
		waitpid((pid_t)pid, NULL, 0);
		found++;
	}
	if (proc)
		closedir(proc);
	return found;
}

void process_kill_children(void)
{
	while (kill_children_once())
		;
}

/* A daemon must not keep a caller's pipe or lock open. */
static void close_all_on_exec(void)
{
	DIR *descriptors = opendir("/proc/self/fd");
	struct dirent *entry;
	uint64_t fd;

	while (descriptors && (entry = readdir(descriptors)))
		if (parse_u64(entry->d_name, &fd) && fd > STDERR_FILENO)
			fcntl((int)fd, F_SETFD, FD_CLOEXEC);
	if (descriptors)
		closedir(descriptors);
}

static bool become_daemon(const struct launch *launch)
{
	/* Open for writing too, a FIFO never reads as ended. */
	int input = open(launch->input, O_RDWR);
	int output = open(launch->output, O_WRONLY | O_CREAT | O_APPEND, 0600);

	if (input < 0 || output < 0 || setsid() < 0 || dup2(input, STDIN_FILENO) < 0 ||
	    dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0)
		return false;
	close_all_on_exec();
	return true;
}

/* Returns only on failure, with errno set. */
static void execute(const struct launch *launch)
{
	sigset_t none;

	array_for_each(setting, launch->settings)
		if (strchr(*setting, '=') ? putenv((char *)*setting) : unsetenv(*setting))
			return;
	if ((launch->output && !become_daemon(launch)) || (launch->folder && chdir(launch->folder)))
		return;
	signal(SIGPIPE, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(launch->argv[0], (char *const *)launch->argv);
}

int process_start(const struct launch *launch, struct process *process)
{
	int report[2], error = 0;
	pid_t pid;

	if (launch->settings->failed)
		return -ENOMEM;
	if (pipe2(report, O_CLOEXEC))
		return -errno;
	pid = fork();
	if (pid == 0) {
		execute(launch);
		error = errno;
		_exit(write(report[1], &error, sizeof(error)) < 0 ? 126 : 127);
	}
	if (pid < 0)
		error = errno;
	close(report[1]);
	if (pid > 0 && read(report[0], &error, sizeof(error)) > 0)
		waitpid(pid, NULL, 0);
	close(report[0]);
	identify(error ? 0 : pid, process);
	return -error;
}

static bool is_program(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

int program_find(const char *name, char *path)
{
	const char *from_environment = getenv("PATH");
	struct buf folders = { 0 };
	char *rest, *folder;
	int result = -ENOENT;

	buf_printf(&folders, "%s:/usr/local/sbin:/usr/sbin:/sbin:/usr/bin",
		   from_environment ? from_environment : "");
	rest = folders.data;
	while (result && (folder = strsep(&rest, ":")))
		if (folder[0] == '/' && !path_join(path, folder, name) && is_program(path))
			result = 0;
	buf_free(&folders);
	return result;
}

int program_own_folder(char *folder)
{
	if (!realpath("/proc/self/exe", folder))
		return -errno;
	*strrchr(folder, '/') = '\0';
	return 0;
}

struct patience patience_for(int64_t limit)
{
	return (struct patience){ .start = clock_monotonic(), .limit = limit };
}

bool patience_wait(const struct patience *patience)
{
	int64_t waited = clock_monotonic() - patience->start;
	int64_t pause = MILLISECOND / 2 + waited / 10;

	if (waited >= patience->limit)
		return false;
	usleep((useconds_t)(pause < 50 * MILLISECOND ? pause : 50 * MILLISECOND));
	return true;
}

static int wait_for_exit(const struct process *process, int *status)
{
	struct patience patience = patience_for(CAPTURE_TIMEOUT);

	while (waitpid(process->pid, status, WNOHANG) == 0) {
		if (!patience_wait(&patience)) {
			process_stop(process, 0);
			return -ETIMEDOUT;
		}
	}
	return 0;
}

int process_capture(const char *const *argv, const char *const *environment, struct buf *output,
		    int *status)
{
	int fd = memfd_create("ibtenant-output", MFD_CLOEXEC);
	int error = fd < 0 ? -errno : 0;
	struct environment settings = { 0 };
	struct process process = { 0 };
	char path[32];
	const struct launch launch = {
		.argv = argv, .settings = &settings, .input = "/dev/null", .output = path
	};

	*status = 0;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	while (*environment)
		array_add(&settings, *environment++);
	error = error ? error : process_start(&launch, &process);
	error = error ? error : wait_for_exit(&process, status);
	error = error ? error : file_read_fd(fd, MAX_CAPTURED, output);
	if (fd >= 0)
		close(fd);
	array_free(&settings);
	return error;
}
