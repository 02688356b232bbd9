/* SPDX-License-Identifier: BSD-2-Clause */
/* Batches of SMPs, and the form of an SMP on the wire. */
#include "mad/channel.h"

#include <unistd.h>

#include "mad/wire.h"

/* Offsets in a directed-route SMP. */
enum {
	AT_BASE_VERSION = 0,
	AT_CLASS = 1,
	AT_CLASS_VERSION = 2,
	AT_METHOD = 3,
	AT_STATUS = 4,
	AT_HOP_COUNT = 7,
	AT_TRANSACTION = 8,
	AT_ATTRIBUTE = 16,
	AT_MODIFIER = 20,
	AT_M_KEY = 24,
	AT_DR_SLID = 32,
	AT_DR_DLID = 34,
	AT_DATA = 64,
	AT_INITIAL_PATH = 128,
};

#define GET_RESPONSE 0x81
#define STATUS_BUSY 0x0001
#define STATUS_DIRECTION 0x8000

struct batch {
	struct smp_channel *channel;
	struct smp_window window;
	smp_progress_fn *show; /* may be NULL */
	const char *what;
	size_t landed;
};

static void encode(const struct smp *packet, uint32_t tag, uint8_t wire[SMP_WIRE_SIZE])
{
	const struct dr_path *route = &packet->target->path;

	memset(wire, 0, SMP_WIRE_SIZE);
	wire[AT_BASE_VERSION] = wire[AT_CLASS_VERSION] = 1;
	wire[AT_CLASS] = SMP_DIRECTED_CLASS;
	wire[AT_METHOD] = packet->method;
	wire[AT_HOP_COUNT] = route->hop_count;
	wire_put(wire + AT_TRANSACTION, 8, tag);
	wire_put(wire + AT_ATTRIBUTE, 2, packet->attribute);
	wire_put(wire + AT_MODIFIER, 4, packet->modifier);
	wire_put(wire + AT_M_KEY, 8, packet->target->m_key);
	wire_put(wire + AT_DR_SLID, 2, PERMISSIVE_LID);
	wire_put(wire + AT_DR_DLID, 2, PERMISSIVE_LID);
	if (packet->method == SMP_SET)
		memcpy(wire + AT_DATA, packet->data, SMP_DATA_SIZE);
	memcpy(wire + AT_INITIAL_PATH, route->path, sizeof(route->path));
}

static int error_in(const struct smp_reply *reply, const struct smp *packet)
{
	uint64_t status;

	if (!reply->answered)
		return -ETIMEDOUT;
	status = wire_get(reply->wire + AT_STATUS, 2) & ~STATUS_DIRECTION;
	if (status & STATUS_BUSY)
		return -EBUSY;
	if (status || reply->wire[AT_METHOD] != GET_RESPONSE ||
	    wire_get(reply->wire + AT_ATTRIBUTE, 2) != packet->attribute ||
	    wire_get(reply->wire + AT_MODIFIER, 4) != packet->modifier)
		return -EPROTO;
	return 0;
}

static void land(struct batch *batch, const struct smp *packet, bool answered)
{
	size_t count = batch->window.count;

	window_land(&batch->window, packet, answered, smp_now(batch->channel));
	if (batch->show && ++batch->landed < count && batch->landed % (count / 100 + 1) == 0)
		batch->show(batch->what, batch->landed, count);
}

/* Tags are serial numbers, so a late reply to an abandoned batch matches no packet in flight. */
static bool send_next(struct batch *batch)
{
	struct smp_channel *channel = batch->channel;
	uint32_t tag = (uint32_t)(channel->sent + 1);
	struct smp *packet = window_take(&batch->window, tag, smp_now(channel));
	uint8_t wire[SMP_WIRE_SIZE];

	if (!packet)
		return false;
	encode(packet, tag, wire);
	channel->sent++;
	if (!channel->transport->send(channel, wire, tag)) {
		packet->error = -EIO;
		land(batch, packet, false);
	}
	return true;
}

/* Returns whether the reply was to a packet in flight. */
static bool take_reply(struct batch *batch, const struct smp_reply *reply)
{
	struct smp *packet = window_find(&batch->window, reply->tag);

	if (!packet)
		return false;
	packet->error = error_in(reply, packet);
	if (!packet->error)
		memcpy(packet->data, reply->wire + AT_DATA, SMP_DATA_SIZE);
	land(batch, packet, reply->answered);
	return true;
}

/* Sends the packets that are due. Returns false if it gave up waiting. */
static bool run_batch(struct batch *batch, struct smp *packets, size_t count)
{
	struct smp_channel *channel = batch->channel;
	const struct smp_transport *transport = channel->transport;
	struct smp_reply reply;
	/* Only a window that can widen has a reason to wake as soon as a packet is overdue. */
	int64_t wait = channel->limits.most_flying > channel->limits.width ? SMP_SILENCE : SECOND;
	int64_t silent_for = 0;

	for (size_t i = 0; i < count; i++)
		if (packets[i].due)
			packets[i].error = -ETIMEDOUT;
	window_start(&batch->window, packets, count, channel->limits);
	while (silent_for < channel->patience &&
	       !(transport->is_stopping && transport->is_stopping())) {
		if (send_next(batch))
			continue;
		if (!batch->window.flying)
			return true;
		if (!transport->receive(channel, &reply, wait))
			silent_for += wait;
		else if (take_reply(batch, &reply))
			silent_for = 0;
	}
	return false;
}

/* The kernel sends a lost packet again, but takes "busy" for an answer. Returns whether any was. */
static bool make_busy_due(struct smp *packets, size_t count)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		packets[i].due = packets[i].error == -EBUSY;
		any |= packets[i].due;
	}
	return any;
}

size_t smp_run_with_progress(struct smp_channel *channel, struct smp *packets, size_t count,
			     smp_progress_fn *show, const char *what)
{
	struct batch batch = { .channel = channel, .show = show, .what = what };
	size_t failed = 0;

	for (size_t i = 0; i < count; i++) {
		packets[i].error = -ETIMEDOUT;
		packets[i].due = true;
	}
	for (unsigned int try = 0; channel && count && try < channel->busy_tries; try++) {
		if (try)
			usleep((useconds_t)(channel->first_busy_pause << (try - 1)));
		if (!run_batch(&batch, packets, count) || !make_busy_due(packets, count))
			break;
		batch.show = NULL;
	}
	if (show && count)
		show(what, count, count);
	for (size_t i = 0; i < count; i++)
		failed += packets[i].error != 0;
	return failed;
}

size_t smp_run(struct smp_channel *channel, struct smp *packets, size_t count)
{
	return smp_run_with_progress(channel, packets, count, NULL, NULL);
}
