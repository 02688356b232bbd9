/* SPDX-License-Identifier: BSD-2-Clause */
/* Hands SMPs to the kernel, which sends a lost one again and reports when it gives up. */
#include "cli/live/umad.h"

#include <infiniband/umad.h>

#include "mad/wire.h"

#define TIMEOUT_MS 200
#define RETRIES 3
#define WINDOW_WIDTH 8
#define BUSY_TRIES 6
#define FIRST_BUSY_PAUSE (10 * MILLISECOND)
/* The kernel owns the upper half of a transaction id. This is the offset of the lower. */
#define AT_TAG 12

struct umad_channel {
	struct smp_channel channel;
	int fd;
	int agent;
};

union packet {
	struct ib_user_mad header;
	uint8_t bytes[sizeof(struct ib_user_mad) + SMP_WIRE_SIZE];
};

static bool send_packet(struct smp_channel *channel, const uint8_t wire[SMP_WIRE_SIZE],
			uint32_t tag)
{
	const struct umad_channel *self = (struct umad_channel *)channel;
	union packet packet = { .bytes = { 0 } };

	(void)tag;
	umad_set_addr(&packet, PERMISSIVE_LID, 0, 0, 0);
	memcpy(umad_get_mad(&packet), wire, SMP_WIRE_SIZE);
	return umad_send(self->fd, self->agent, &packet, SMP_WIRE_SIZE, TIMEOUT_MS, RETRIES) >= 0;
}

static bool receive_reply(struct smp_channel *channel, struct smp_reply *reply, int64_t wait)
{
	const struct umad_channel *self = (struct umad_channel *)channel;
	int length = SMP_WIRE_SIZE;
	union packet packet;

	if (umad_recv(self->fd, &packet, &length, (int)(wait / MILLISECOND)) < 0)
		return false;
	memcpy(reply->wire, umad_get_mad(&packet), sizeof(reply->wire));
	reply->tag = (uint32_t)wire_get(reply->wire + AT_TAG, 4);
	reply->answered = !umad_status(&packet);
	return true;
}

struct smp_channel *umad_channel_open(const char *ca_name, int port_number)
{
	static const struct smp_transport transport = { send_packet, receive_reply, clock_monotonic,
							NULL };
	struct umad_channel *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->channel = (struct smp_channel){
		.transport = &transport,
		/* A command reports each table that it cannot read, so it gives up on no device. */
		.limits = { .width = WINDOW_WIDTH,
			    .most_flying = WINDOW_WIDTH,
			    .dead_after = INT64_MAX },
		/* This only bounds the wait if the kernel fails to report a timeout. */
		.patience = MILLISECOND * TIMEOUT_MS * (RETRIES + 1) + 4 * SECOND,
		.busy_tries = BUSY_TRIES,
		.first_busy_pause = FIRST_BUSY_PAUSE,
	};
	self->fd = umad_open_port(ca_name, port_number);
	self->agent = self->fd < 0 ? -1 : umad_register(self->fd, SMP_DIRECTED_CLASS, 1, 0, NULL);
	if (self->agent >= 0)
		return &self->channel;
	umad_channel_close(&self->channel);
	return NULL;
}

int umad_channel_fd(const struct smp_channel *channel)
{
	return ((const struct umad_channel *)channel)->fd;
}

void umad_channel_close(struct smp_channel *channel)
{
	struct umad_channel *self = (struct umad_channel *)channel;

	if (self && self->fd >= 0)
		umad_close_port(self->fd);
	free(self);
}
