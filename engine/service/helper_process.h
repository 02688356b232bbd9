/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds, starts and ends ibtenant-etcd, which keeps HTTP and TLS out of the subnet manager. */
#ifndef IBTENANT_ENGINE_SERVICE_HELPER_PROCESS_H
#define IBTENANT_ENGINE_SERVICE_HELPER_PROCESS_H

#include "engine/core/options.h"
#include "lib/base/array.h"

#define HELPER_NAME "ibtenant-etcd"

/* Start from { 0 }. */
struct helper_process {
	pid_t pid; /* 0 while none runs */
	/* Killed, and not reaped yet. One that waits for a disk does not die at once. */
	struct ARRAY_OF(pid_t) dying;
};

/* The one in the build folder that this plugin lies in, or else the installed one. */
void helper_find(char program[PATH_MAX]);

/* Returns the socket to it, or -errno. */
int helper_start(struct helper_process *process, const char *program,
		 const struct options *options);
/* Neither waits. */
void helper_kill(struct helper_process *process);
void helper_reap(struct helper_process *process);
/* Kills it, waits a moment to reap it, and frees. */
void helper_finish(struct helper_process *process);

#endif
