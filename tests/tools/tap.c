/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The tap: logs to $IBTENANT_TAP what OpenSM writes to the devices, and when its audit log becomes
 * durable, in one order. It is preloaded below the shim, so unlike the shim's log it shows what
 * the devices really got and answered. tests/campaign/observer.py mirrors struct entry.
 *
 * It also times out an SMInfo request, as the kernel would. ibsim passes those to the other
 * manager, and if that is starting or is killed just then, the sender's sweep waits for ever.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/tools/shim.h"

#define AGENTS 8
#define IN_FLIGHT 1024
#define MAX_HOPS 8
#define QUERIES 16
#define QUERY_TIMEOUT_MS 1000
#define LOOK_EVERY_MS 200

enum event {
	EVENT_SENT,
	EVENT_ANSWERED,
	EVENT_FAILED,
	EVENT_SYNCED
};

struct entry {
	uint8_t event;
	uint8_t hops;
	uint16_t attribute;
	uint32_t pid;
	uint64_t id; /* of the transaction; for EVENT_SYNCED, the file's size */
	uint32_t modifier;
	uint8_t path[MAX_HOPS];
	uint8_t data[UMAD_LEN_SMP_DATA]; /* for EVENT_SYNCED, the file's name */
} __attribute__((packed));

/* An SMInfo request that awaits its reply. */
struct query {
	int64_t deadline; /* 0 if the slot is free */
	int agent;
	uint32_t transaction;
	uint8_t packet[sizeof(ib_user_mad_t) + sizeof(struct umad_smp)];
};

static pthread_mutex_t queries_lock = PTHREAD_MUTEX_INITIALIZER;
static struct query queries[QUERIES];
static int log_fd = -1;
static uint32_t awaited[AGENTS][IN_FLIGHT];

__attribute__((constructor)) static void attach(void)
{
	const char *path = getenv("IBTENANT_TAP");

	if (path && !strcmp(program_invocation_short_name, "opensm"))
		log_fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC,
				      0);
}

static void append(struct entry *entry)
{
	entry->pid = (uint32_t)getpid();
	if (syscall(SYS_write, log_fd, entry, sizeof(*entry)) != sizeof(*entry))
		abort();
}

/* The upper half of a transaction id belongs to the layers below. */
static uint32_t transaction(const struct umad_smp *smp)
{
	return (uint32_t)be64toh(smp->tid);
}

static uint32_t *slot_of(int agent, const struct umad_smp *smp)
{
	return &awaited[agent % AGENTS][transaction(smp) % IN_FLIGHT];
}

static void log_packet(enum event event, int agent, const struct umad_smp *smp)
{
	struct entry entry = {
		.event = event,
		.hops = smp->hop_cnt,
		.attribute = be16toh(smp->attr_id),
		.id = (uint64_t)agent << 32 | transaction(smp),
		.modifier = be32toh(smp->attr_mod),
	};

	memcpy(entry.path, smp->initial_path + 1, sizeof(entry.path));
	memcpy(entry.data, smp->data, sizeof(entry.data));
	append(&entry);
}

static bool is_directed(const struct umad_smp *smp, int length)
{
	return log_fd >= 0 && length >= (int)sizeof(*smp) &&
	       smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

static bool is_watched(const struct umad_smp *smp)
{
	uint16_t attribute = be16toh(smp->attr_id);

	if (smp->method == UMAD_METHOD_GET)
		return attribute == UMAD_SM_ATTR_NODE_INFO;
	return smp->method == UMAD_METHOD_SET &&
	       (attribute == UMAD_SM_ATTR_PKEY_TABLE || attribute == UMAD_SM_ATTR_PORT_INFO);
}

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void begin_query(int agent, const void *umad, const struct umad_smp *smp)
{
	struct query *query = queries;

	pthread_mutex_lock(&queries_lock);
	while (query->deadline && query < queries + QUERIES - 1)
		query++;
	*query = (struct query){ now_ms() + QUERY_TIMEOUT_MS, agent, transaction(smp), { 0 } };
	memcpy(query->packet, umad, sizeof(query->packet));
	pthread_mutex_unlock(&queries_lock);
}

static void end_query(const struct umad_smp *reply)
{
	pthread_mutex_lock(&queries_lock);
	for (size_t i = 0; i < QUERIES; i++)
		if (queries[i].transaction == transaction(reply))
			queries[i].deadline = 0;
	pthread_mutex_unlock(&queries_lock);
}

/* Hands an overdue request back and returns its agent, or -1. */
static int time_out_query(ib_user_mad_t *umad, int *length)
{
	int agent = -1;

	pthread_mutex_lock(&queries_lock);
	for (size_t i = 0; i < QUERIES && agent < 0; i++) {
		if (!queries[i].deadline || now_ms() < queries[i].deadline)
			continue;
		memcpy(umad, queries[i].packet, sizeof(queries[i].packet));
		umad->status = ETIMEDOUT;
		*length = sizeof(struct umad_smp);
		agent = queries[i].agent;
		queries[i].deadline = 0;
	}
	pthread_mutex_unlock(&queries_lock);
	return agent;
}

static int receive(int portid, void *umad, int *length, int timeout_ms)
{
	int result;

	if (log_fd < 0 || timeout_ms >= 0)
		return NEXT(umad_recv)(portid, umad, length, timeout_ms);
	do {
		result = time_out_query(umad, length);
		if (result < 0)
			result = NEXT(umad_recv)(portid, umad, length, LOOK_EVERY_MS);
	} while (result == -ETIMEDOUT);
	return result;
}

EXPORT int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	const struct umad_smp *smp = (const void *)((ib_user_mad_t *)umad + 1);

	if (is_directed(smp, length) && is_watched(smp)) {
		*slot_of(agentid, smp) = transaction(smp);
		log_packet(EVENT_SENT, agentid, smp);
	}
	if (is_directed(smp, length) && be16toh(smp->attr_id) == UMAD_SM_ATTR_SM_INFO &&
	    smp->method != UMAD_METHOD_GET_RESP)
		begin_query(agentid, umad, smp);
	return NEXT(umad_send)(portid, agentid, umad, length, timeout_ms, retries);
}

EXPORT int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	int result = receive(portid, umad, length, timeout_ms), agent;
	const ib_user_mad_t *header = umad;
	const struct umad_smp *smp = (const void *)(header + 1);
	bool failed;

	if (result < 0 || !is_directed(smp, *length) ||
	    !(header->status || smp->method == UMAD_METHOD_GET_RESP))
		return result;
	if (be16toh(smp->attr_id) == UMAD_SM_ATTR_SM_INFO)
		end_query(smp);
	/* The simulator keeps the sending agent in the transaction id. */
	agent = (int)(be64toh(smp->tid) >> 32 & 0xffff);
	failed = header->status || be16toh(smp->status) & ~UMAD_SMP_DIRECTION;
	if (*slot_of(agent, smp) == transaction(smp))
		log_packet(failed ? EVENT_FAILED : EVENT_ANSWERED, agent, smp);
	return result;
}

EXPORT int fdatasync(int fildes)
{
	struct entry entry = { .event = EVENT_SYNCED };
	char link[32], path[PATH_MAX] = "";
	struct stat before;
	bool known = log_fd >= 0 && fstat(fildes, &before) == 0;
	int result = NEXT(fdatasync)(fildes);

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fildes);
	if (result || !known || readlink(link, path, sizeof(path) - 1) < 0 ||
	    !strstr(path, ".jsonl"))
		return result;
	entry.id = (uint64_t)before.st_size;
	snprintf((char *)entry.data, sizeof(entry.data), "%s", strrchr(path, '/') + 1);
	append(&entry);
	return 0;
}
