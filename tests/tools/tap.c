/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The tap: logs to $IBTENANT_TAP what OpenSM writes to the devices, and when its audit log becomes
 * durable, in one order. It is preloaded below the shim, so unlike the shim's log it shows what
 * the devices really got and answered. tests/campaign/observer.py mirrors struct entry.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/tools/shim.h"

#define AGENTS 8
#define IN_FLIGHT 1024
#define MAX_HOPS 8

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

static uint32_t *slot_of(int agent, const struct umad_smp *smp)
{
	return &awaited[agent % AGENTS][smp_transaction(smp) % IN_FLIGHT];
}

static void log_packet(enum event event, int agent, const struct umad_smp *smp)
{
	struct entry entry = {
		.event = event,
		.hops = smp->hop_cnt,
		.attribute = be16toh(smp->attr_id),
		.id = (uint64_t)agent << 32 | smp_transaction(smp),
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

EXPORT int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	const struct umad_smp *smp = (const void *)((ib_user_mad_t *)umad + 1);

	if (is_directed(smp, length) && is_watched(smp)) {
		*slot_of(agentid, smp) = smp_transaction(smp);
		log_packet(EVENT_SENT, agentid, smp);
	}
	return NEXT(umad_send)(portid, agentid, umad, length, timeout_ms, retries);
}

EXPORT int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	int result = NEXT(umad_recv)(portid, umad, length, timeout_ms), agent;
	const ib_user_mad_t *header = umad;
	const struct umad_smp *smp = (const void *)(header + 1);
	bool failed;

	if (result < 0 || !is_directed(smp, *length) ||
	    !(header->status || smp->method == UMAD_METHOD_GET_RESP))
		return result;
	/* The simulator keeps the sending agent in the transaction id. */
	agent = (int)(be64toh(smp->tid) >> 32 & 0xffff);
	failed = header->status || be16toh(smp->status) & ~UMAD_SMP_DIRECTION;
	if (*slot_of(agent, smp) == smp_transaction(smp))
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
