/* SPDX-License-Identifier: BSD-2-Clause */
/* The shim: logging, counting and failing packets. */
#include "tests/tools/shim.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AGENTS 8
#define IN_FLIGHT 256
#define STATUS_BUSY 0x01
#define STATUS_BAD_FIELD 0x1c

/* A request that awaits its reply. */
struct pending {
	struct umad_smp request;
	struct shim_target target;
	uint16_t lid;
	enum shim_action action;
	struct shim_patch patch;
};

struct shim_control *shim;
bool shim_in_manager;

static struct pending pending[AGENTS][IN_FLIGHT];
static bool in_probe;
static int log_fd = -1;

/* By system call: the wrappers of open() are not all ready while constructors run. */
static int open_in(const char *folder, const char *name, int flags)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0);
}

__attribute__((constructor)) static void attach(void)
{
	const char *folder = getenv("IBTENANT_SHIM");
	int fd;

	if (!folder)
		return;
	shim_in_manager = !strcmp(program_invocation_short_name, "opensm");
	in_probe = !strcmp(program_invocation_short_name, "probe");
	log_fd = open_in(folder, "packets.jsonl", O_WRONLY | O_APPEND);
	fd = open_in(folder, "control", O_RDWR);
	shim = mmap(NULL, sizeof(*shim), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (shim == MAP_FAILED || log_fd < 0 || lseek(fd, 0, SEEK_END) < (off_t)sizeof(*shim)) {
		fprintf(stderr, "shim: cannot use the files in %s\n", folder);
		abort();
	}
	syscall(SYS_close, fd);
}

/* LeakSanitizer reports at exit, and cannot name the functions of a plugin that is gone by then. */
EXPORT int dlclose(void *handle)
{
	if (shim_in_manager && dlsym(RTLD_DEFAULT, "__lsan_do_leak_check"))
		return 0;
	return NEXT(dlclose)(handle);
}

static struct shim_target target_of(const struct smp_packet *packet)
{
	const struct lab_port *port = ibtenant_lab_target(packet);

	return port ? (struct shim_target){ port->node, port->number, port->on_switch } :
		      (struct shim_target){ 0 };
}

static void log_packet(const char *event, int agent, const struct pending *entry,
		       const uint8_t *data)
{
	const struct umad_smp *request = &entry->request;
	char line[1024];
	int length;

	if (!shim->settings.log)
		return;
	length = sprintf(line,
			 "{\"event\":\"%s\",\"pid\":%d,\"manager\":%d,\"agent\":%d,\"method\":%d,"
			 "\"attribute\":%d,\"modifier\":%u,\"m_key\":%" PRIu64 ",\"lid\":%d,"
			 "\"node\":%" PRIu64 ",\"port\":%d,\"switch\":%d,\"path\":[",
			 event, (int)getpid(), shim_in_manager, agent, request->method,
			 be16toh(request->attr_id), be32toh(request->attr_mod),
			 (uint64_t)be64toh(request->mkey), entry->lid, entry->target.node,
			 entry->target.port, entry->target.is_switch);
	for (int i = 1; i <= request->hop_cnt && i < UMAD_SMP_MAX_HOPS; i++)
		length +=
			sprintf(line + length, "%s%d", i > 1 ? "," : "", request->initial_path[i]);
	length += sprintf(line + length, "],\"data\":\"");
	for (size_t i = 0; i < UMAD_LEN_SMP_DATA; i++)
		length += sprintf(line + length, "%02x", data[i]);
	length += sprintf(line + length, "\"}\n");
	syscall(SYS_write, log_fd, line, length);
}

static bool matches(int32_t wanted, int32_t value)
{
	return wanted < 0 || wanted == value;
}

static enum shim_action apply_rule(struct shim_rule *rule, const struct pending *entry)
{
	enum shim_action action = __atomic_load_n(&rule->action, __ATOMIC_ACQUIRE);
	int32_t earlier;

	if (action == SHIM_PASS || !matches(rule->from_manager, shim_in_manager) ||
	    !matches(rule->method, entry->request.method) ||
	    !matches(rule->attribute, be16toh(entry->request.attr_id)) ||
	    !matches(rule->port, entry->target.port) ||
	    (rule->node && rule->node != entry->target.node))
		return SHIM_PASS;
	earlier = __atomic_fetch_add(&rule->matches, 1, __ATOMIC_SEQ_CST);
	if (earlier < rule->skip || (rule->count >= 0 && earlier - rule->skip >= rule->count))
		return SHIM_PASS;
	while (__atomic_load_n(&rule->action, __ATOMIC_ACQUIRE) == SHIM_HOLD)
		usleep(2000);
	return action == SHIM_HOLD ? SHIM_PASS : action;
}

static void intercept_request(int agent, struct smp_packet *packet)
{
	struct umad_smp *smp = &packet->smp;
	struct pending entry = { .request = *smp,
				 .target = target_of(packet),
				 .lid = be16toh(packet->header.addr.lid) };
	struct shim_settings *settings = &shim->settings;

	ibtenant_lab_m_key_checks.off = in_probe || settings->any_m_key;
	ibtenant_lab_m_key_checks.seconds_ahead = settings->m_key_clock;
	for (size_t i = 0; i < SHIM_RULES && entry.action == SHIM_PASS; i++) {
		entry.action = apply_rule(&settings->rules[i], &entry);
		entry.patch = settings->rules[i].patch;
	}
	if (entry.action == SHIM_KILL)
		kill(getpid(), SIGKILL);
	__atomic_fetch_add(shim_in_manager ? &settings->manager_packets : &settings->client_packets,
			   1, __ATOMIC_RELAXED);
	log_packet("request", agent, &entry, smp->data);
	/* A harmless packet takes its place, so that there is a reply to make into the failure. */
	if (entry.action == SHIM_DROP || entry.action == SHIM_REJECT ||
	    entry.action == SHIM_IGNORE || entry.action == SHIM_BUSY)
		smp->method = UMAD_METHOD_GET;
	else
		shim_odd_request(smp, &entry.target);
	pending[agent % AGENTS][smp_transaction(smp) % IN_FLIGHT] = entry;
}

EXPORT int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	struct smp_packet copy;
	const struct umad_smp *smp = (const void *)((ib_user_mad_t *)umad + 1);

	if (!shim || length != sizeof(*smp) || !is_smp(smp))
		return NEXT(umad_send)(portid, agentid, umad, length, timeout_ms, retries);
	memcpy(&copy, umad, sizeof(copy));
	if (smp->method == UMAD_METHOD_GET || smp->method == UMAD_METHOD_SET)
		intercept_request(agentid, &copy);
	return NEXT(umad_send)(portid, agentid, &copy, length, timeout_ms, retries);
}

/* The kernel reports a timeout by handing the request back. */
static void time_out(struct pending *entry, ib_user_mad_t *header, struct umad_smp *smp)
{
	entry->request.tid = smp->tid;
	*smp = entry->request;
	header->status = ETIMEDOUT;
}

static void intercept_reply(struct smp_packet *packet)
{
	ib_user_mad_t *header = &packet->header;
	struct umad_smp *smp = &packet->smp;
	/* The simulator keeps the sending agent in the transaction id. */
	int agent = (int)(be64toh(smp->tid) >> 32 & 0xffff);
	struct pending *entry = &pending[agent % AGENTS][smp_transaction(smp) % IN_FLIGHT];
	bool good;

	if (smp_transaction(&entry->request) != smp_transaction(smp) ||
	    entry->request.attr_id != smp->attr_id)
		return;
	if (entry->action == SHIM_KILL_AFTER)
		kill(getpid(), SIGKILL);
	if (entry->action == SHIM_DROP || entry->action == SHIM_DROP_REPLY) {
		time_out(entry, header, smp);
	} else if (entry->action == SHIM_REJECT) {
		smp->status |= htobe16(STATUS_BAD_FIELD);
	} else if (entry->action == SHIM_BUSY) {
		smp->status |= htobe16(STATUS_BUSY);
	}
	good = smp_succeeded(packet);
	/* Only its reply says which device a new route leads to. */
	if (good && be16toh(smp->attr_id) == UMAD_SM_ATTR_NODE_INFO)
		entry->target = target_of(packet);
	if (good)
		shim_odd_reply(&entry->request, smp, &entry->target);
	if (good && entry->action == SHIM_IGNORE)
		memcpy(smp->data, entry->request.data, sizeof(smp->data));
	if (good && entry->action == SHIM_PATCH)
		memcpy(smp->data + entry->patch.offset, entry->patch.bytes, entry->patch.length);
	log_packet(good ? "reply" : "failure", agent, entry, smp->data);
}

EXPORT int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	int agent = NEXT(umad_recv)(portid, umad, length, timeout_ms);
	struct smp_packet *packet = umad;

	if (shim && agent >= 0 && *length >= (int)sizeof(packet->smp) && is_smp(&packet->smp) &&
	    (packet->header.status || packet->smp.method == UMAD_METHOD_GET_RESP))
		intercept_reply(packet);
	return agent;
}

/* They come before the simulator's card by name, and none can be opened. */
static const char *const other_cards[] = { "a_down", "b_ethernet", "c_unmanaged", "d_active" };

EXPORT int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max)
{
	int count = shim && !shim_in_manager ? shim->settings.other_cards : 0;

	for (int i = 0; i < count; i++)
		snprintf(cas[i], UMAD_CA_NAME_LEN, "%s", other_cards[i]);
	return count + NEXT(umad_get_cas_names)(cas + count, max - count);
}

EXPORT int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
	bool other = shim && ca_name && ca_name[0] && ca_name[1] == '_';
	int result = NEXT(umad_get_ca)(other ? "ibsim0" : ca_name, ca);
	umad_port_t *port = other && !result ? ca->ports[1] : NULL;

	if (!port)
		return result;
	snprintf(port->ca_name, sizeof(port->ca_name), "%s", ca_name);
	port->capmask = 0;
	if (shim->settings.other_card_guids[(ca_name[0] - 'a') & 3])
		port->port_guid = htobe64(shim->settings.other_card_guids[(ca_name[0] - 'a') & 3]);
	if (strstr(ca_name, "down"))
		port->phys_state = 2;
	if (strstr(ca_name, "down") || strstr(ca_name, "unmanaged"))
		port->state = strstr(ca_name, "down") ? 1 : 2;
	if (strstr(ca_name, "ethernet"))
		snprintf(port->link_layer, sizeof(port->link_layer), "Ethernet");
	return 0;
}
