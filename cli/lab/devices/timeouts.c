/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The kernel's retries and timeouts, for what one subnet manager sends to another.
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

#include "cli/lab/devices/devices.h"

#define MAX_WATCHED 64

struct watched {
	struct smp_packet packet;
	int64_t deadline;
	int port;
	int agent;
	int timeout;
	int retries;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watched watched[MAX_WATCHED];
static size_t watched_count;

/* By system call, which libfaketime does not shift. */
static int64_t milliseconds(void)
{
	struct timespec now;

	syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool is_between_managers(const struct umad_smp *smp)
{
	return smp->method == UMAD_METHOD_TRAP || be16toh(smp->attr_id) == UMAD_SM_ATTR_SM_INFO;
}

void timeouts_start(int port, int agent, const struct smp_packet *request, int timeout, int retries)
{
	if (timeout <= 0 || !is_between_managers(&request->smp))
		return;
	pthread_mutex_lock(&lock);
	if (watched_count < MAX_WATCHED)
		watched[watched_count++] = (struct watched){
			.packet = *request,
			.deadline = milliseconds() + timeout,
			.port = port,
			.agent = agent,
			.timeout = timeout,
			.retries = request->smp.method == UMAD_METHOD_TRAP ? 0 : retries,
		};
	pthread_mutex_unlock(&lock);
}

void timeouts_cancel(const struct umad_smp *reply)
{
	if (!is_between_managers(reply))
		return;
	pthread_mutex_lock(&lock);
	for (size_t i = watched_count; i-- > 0;)
		if (smp_transaction(&watched[i].packet.smp) == smp_transaction(reply))
			watched[i] = watched[--watched_count];
	pthread_mutex_unlock(&lock);
}

static bool take_overdue(struct watched *overdue)
{
	bool found = false;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < watched_count && !found; i++) {
		int64_t now = milliseconds();

		found = watched[i].deadline <= now;
		if (!found)
			continue;
		*overdue = watched[i];
		watched[i].deadline = now + watched[i].timeout;
		if (watched[i].retries-- <= 0)
			watched[i] = watched[--watched_count];
	}
	pthread_mutex_unlock(&lock);
	return found;
}

int timeouts_expire(struct smp_packet *out)
{
	struct watched overdue;

	while (take_overdue(&overdue)) {
		struct smp_packet *packet = &overdue.packet;

		if (overdue.retries > 0) {
			NEXT(umad_send)
			(overdue.port, overdue.agent, packet, sizeof(packet->smp), 0, 0);
			continue;
		}
		if (packet->smp.method == UMAD_METHOD_TRAP)
			packet->smp.method = UMAD_METHOD_TRAP_REPRESS;
		else
			packet->header.status = ETIMEDOUT;
		memcpy(out, packet, sizeof(*packet));
		return overdue.agent;
	}
	return -1;
}
