/* SPDX-License-Identifier: BSD-2-Clause */
/* The handler in front of OpenSM's. */
#include "plugin/hangup.h"

#include <signal.h>
#include <stdatomic.h>

#define PENDING (UINT64_C(1) << 63)

static struct sigaction original;
static bool watching;
/* PENDING, the pid and the uid in one word, which a handler can set without a lock. */
static _Atomic uint64_t last_sender;

static void on_hangup(int number, siginfo_t *info, void *context)
{
	/* The kernel sends one when a terminal closes, and nobody has asked for anything then. */
	if (info->si_code <= SI_USER)
		atomic_store(&last_sender, PENDING | (uint64_t)info->si_pid << 32 | info->si_uid);
	if (original.sa_flags & SA_SIGINFO)
		original.sa_sigaction(number, info, context);
	else
		original.sa_handler(number);
}

void hangup_watch(void)
{
	struct sigaction ours;

	if (watching || sigaction(SIGHUP, NULL, &original) || original.sa_handler == SIG_DFL ||
	    original.sa_handler == SIG_IGN)
		return;
	ours = original;
	ours.sa_sigaction = on_hangup;
	ours.sa_flags |= SA_SIGINFO;
	watching = sigaction(SIGHUP, &ours, NULL) == 0;
}

void hangup_unwatch(void)
{
	if (watching)
		sigaction(SIGHUP, &original, NULL);
	watching = false;
}

bool hangup_take(struct control_peer *sender)
{
	uint64_t word = atomic_exchange(&last_sender, 0);
	pid_t pid = (pid_t)((word & ~PENDING) >> 32);

	if (word)
		*sender = (struct control_peer){ .pid = pid,
						 .uid = (uid_t)word,
						 .gid = (gid_t)-1,
						 .login_uid = control_login_uid(pid),
						 .sudo = sudo_of_process(pid, (uid_t)word) };
	return word;
}
