/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The shim: the kernel's retries and timeouts, for what one subnet manager sends to another.
 *
 * ibsim hands such a request to the other program and forgets it. But an OpenSM that has not yet
 * found its own port ignores SMInfo, one that is killed answers nothing, and ibsim drops every
 * TrapRepress. Each would leave the sender's sweeper waiting for ever.
 */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/tools/shim.h"

#define MAX_WATCHED 64

struct watched {
	struct shim_packet packet;
	int64_t deadline; /* 0 in a free slot */
	int port;
	int agent;
	int timeout;
	int retries;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watched watched[MAX_WATCHED];

/* By system call, which libfaketime does not shift. */
static int64_t milliseconds(void)
{
	struct timespec now;

	syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void shim_watch(int port, int agent, const struct shim_packet *packet, int timeout, int retries)
{
	bool is_trap = packet->smp.method == UMAD_METHOD_TRAP;

	if (timeout <= 0 || (!is_trap && be16toh(packet->smp.attr_id) != UMAD_SM_ATTR_SM_INFO))
		return;
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < MAX_WATCHED; i++) {
		if (watched[i].deadline)
			continue;
		watched[i] = (struct watched){ *packet, milliseconds() + timeout, port, agent,
					       timeout, is_trap ? 0 : retries };
		break;
	}
	pthread_mutex_unlock(&lock);
}

void shim_unwatch(const struct umad_smp *reply)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < MAX_WATCHED; i++)
		if (shim_transaction(&watched[i].packet.smp) == shim_transaction(reply))
			watched[i].deadline = 0;
	pthread_mutex_unlock(&lock);
}

static bool take_overdue(struct watched *overdue)
{
	int64_t now = milliseconds();
	bool found = false;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < MAX_WATCHED && !found; i++) {
		found = watched[i].deadline && watched[i].deadline <= now;
		if (!found)
			continue;
		*overdue = watched[i];
		watched[i].deadline = watched[i].retries-- ? now + watched[i].timeout : 0;
	}
	pthread_mutex_unlock(&lock);
	return found;
}

int shim_expire(void *umad)
{
	struct watched overdue;

	while (take_overdue(&overdue)) {
		struct shim_packet *packet = &overdue.packet;

		if (overdue.retries) {
			NEXT(umad_send)
			(overdue.port, overdue.agent, packet, sizeof(packet->smp), 0, 0);
			continue;
		}
		if (packet->smp.method == UMAD_METHOD_TRAP)
			packet->smp.method = UMAD_METHOD_TRAP_REPRESS;
		else
			packet->header.status = ETIMEDOUT;
		memcpy(umad, packet, sizeof(*packet));
		return overdue.agent;
	}
	return -1;
}
