/* SPDX-License-Identifier: BSD-2-Clause */
/* Gets of PortCounters. */
#include "cli/live/counters.h"

#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>

#define MAD_SIZE 256
#define ATTRIBUTE_ID 0x12
/* Offsets in a performance management packet. */
#define AT_DATA 64
#define AT_PORT_SELECT (AT_DATA + 1)
#define GENERAL_SERVICES_QP 1
#define TIMEOUT_MS 200
#define RETRIES 2
/* This only bounds the wait if the kernel fails to report a timeout. */
#define PATIENCE_MS 3000
#define BATCH 8
/* Without the default key nobody answers, and each batch takes its full time to fail. */
#define MOST_UNANSWERED 32

union packet {
	struct ib_user_mad header;
	uint8_t bytes[sizeof(struct ib_user_mad) + MAD_SIZE];
};

static bool ask(int fd, int agent, int pkey_index, const struct port_counters *port, uint32_t tag)
{
	union packet packet = { .bytes = { 0 } };
	struct umad_hdr *header = umad_get_mad(&packet);

	umad_set_addr(&packet, port->lid, GENERAL_SERVICES_QP, 0, (int)UMAD_QKEY);
	umad_set_pkey(&packet, pkey_index);
	*header = (struct umad_hdr){ .base_version = UMAD_BASE_VERSION,
				     .mgmt_class = UMAD_CLASS_PERF_MGMT,
				     .class_version = 1,
				     .method = UMAD_METHOD_GET,
				     .tid = htobe64(tag),
				     .attr_id = htobe16(ATTRIBUTE_ID) };
	((uint8_t *)header)[AT_PORT_SELECT] = port->number;
	return port->lid && umad_send(fd, agent, &packet, MAD_SIZE, TIMEOUT_MS, RETRIES) >= 0;
}

static void take_reply(union packet *packet, struct port_counters *port)
{
	const struct umad_hdr *header = umad_get_mad(packet);

	port->read = !umad_status(packet) && header->method == UMAD_METHOD_GET_RESP &&
		     !header->status && be16toh(header->attr_id) == ATTRIBUTE_ID;
	for (enum port_counter counter = 0; port->read && counter < PORT_COUNTERS; counter++)
		port->values[counter] =
			port_counter_get((const uint8_t *)header + AT_DATA, counter);
}

/* A port's tag is its index plus 1. Returns whether any was read. */
static bool read_batch(int fd, int agent, int pkey_index, struct port_counters *ports, size_t first,
		       size_t end)
{
	size_t flying = 0;
	bool any = false;

	for (size_t i = first; i < end; i++)
		flying += ask(fd, agent, pkey_index, &ports[i], (uint32_t)i + 1);
	while (flying) {
		union packet packet;
		int length = MAD_SIZE, from = umad_recv(fd, &packet, &length, PATIENCE_MS);

		if (from < 0)
			break;
		const struct umad_hdr *header = umad_get_mad(&packet);
		/* The kernel owns the upper half of a transaction id. */
		uint32_t i = (uint32_t)be64toh(header->tid) - 1;

		if (header->mgmt_class != UMAD_CLASS_PERF_MGMT || i < first || i >= end)
			continue;
		take_reply(&packet, &ports[i]);
		any |= ports[i].read;
		flying--;
	}
	return any;
}

void counters_read(int fd, int pkey_index, struct port_counters *ports, size_t count)
{
	int agent = umad_register(fd, UMAD_CLASS_PERF_MGMT, 1, 0, NULL);
	bool any = false;

	for (size_t i = 0; i < count; i++)
		ports[i].read = false;
	if (agent < 0)
		return;
	for (size_t i = 0; i < count && (any || i < MOST_UNANSWERED); i += BATCH)
		any |= read_batch(fd, agent, pkey_index, ports, i,
				  i + BATCH < count ? i + BATCH : count);
	umad_unregister(fd, agent);
}
