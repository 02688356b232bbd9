/* SPDX-License-Identifier: BSD-2-Clause */
/* Starting, recognising and ending other processes. Functions return 0 or -errno. */
#ifndef IBTENANT_CLI_COMMON_PROCESS_H
#define IBTENANT_CLI_COMMON_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/base/array.h"
#include "lib/base/buf.h"

/* A process id is used again, but not with the same boot and start time. */
struct process {
	pid_t pid; /* 0 for none */
	char identity[64];
};

/* Changes to our own environment: "NAME=value" sets a variable, and "NAME" unsets it. */
struct environment ARRAY_OF(const char *);

struct launch {
	const char *const *argv;
	const struct environment *settings;
	const char *folder; /* to run in; NULL for ours */
	const char *input;  /* a daemon's standard input */
	const char *output; /* makes it a daemon, which appends all it prints here */
};

/* On failure the result is exec's, or that of a step before it. */
int process_start(const struct launch *launch, struct process *process);
/*
 * Runs a program for up to 30 seconds, and appends all that it prints. `environment` ends at NULL,
 * and `status` is as from waitpid().
 */
int process_capture(const char *const *argv, const char *const *environment, struct buf *output,
		    int *status);
bool process_running(const struct process *process);
bool process_exists(pid_t pid);
/* Signals nothing, and returns -ESRCH, unless it is still the process that was started. */
int process_signal(const struct process *process, int signal_number);
/* SIGTERM for up to `grace` microseconds, then SIGKILL. Returns once it has ended. */
int process_stop(const struct process *process, int64_t grace);
/* Kills and reaps this process's children. For a subreaper, that is all its descendants. */
void process_kill_children(void);

/* Writes the path of `name` into a PATH_MAX buffer, searching PATH and the sbin folders. */
int program_find(const char *name, char *path);
/* Writes the folder that holds this program into a PATH_MAX buffer. */
int program_own_folder(char *folder);

/* Waits for something outside this process: do { ... } while (patience_wait(&patience)). */
struct patience {
	int64_t start;
	int64_t limit;
};

struct patience patience_for(int64_t limit);
/* Pauses, for longer the longer it has been. False once the time is up. */
bool patience_wait(const struct patience *patience);

#endif
