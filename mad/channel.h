/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sends batches of SMPs over a transport, paces them, and asks busy devices again. A channel has
 * one caller at a time. A transport embeds the channel at the start of its own state.
 */
#ifndef IBTENANT_MAD_CHANNEL_H
#define IBTENANT_MAD_CHANNEL_H

#include "mad/smp.h"
#include "mad/window.h"

#define SMP_DIRECTED_CLASS 0x81
#define PERMISSIVE_LID 0xffff
#define SMP_WIRE_SIZE 256
/* A reply's header and data. Its routes are of no use. */
#define SMP_REPLY_SIZE 128

struct smp_channel;

struct smp_reply {
	uint32_t tag;
	bool answered; /* if not, the packet was lost and `wire` means nothing */
	uint8_t wire[SMP_REPLY_SIZE];
};

/* A transport sends a lost packet again by itself, as the kernel does. */
struct smp_transport {
	/* The tag is in `wire` as the transaction id, which may be replaced. False if not sent. */
	bool (*send)(struct smp_channel *channel, const uint8_t wire[SMP_WIRE_SIZE], uint32_t tag);
	/* The next reply or loss. False if there was none for `wait` microseconds. */
	bool (*receive)(struct smp_channel *channel, struct smp_reply *reply, int64_t wait);
	/* A monotonic clock that is never 0. */
	int64_t (*now)(void);
	/* Optional. Once it is true, nothing more is sent or waited for. */
	bool (*is_stopping)(void);
};

struct smp_channel {
	const struct smp_transport *transport;
	struct window_limits limits;
	int64_t patience; /* a batch is abandoned after this long with no word from the transport */
	unsigned int busy_tries;
	int64_t first_busy_pause; /* it doubles with each try */

	uint64_t sent;
};

/* The transport's time. A NULL channel has none, and gives 0. */
static inline int64_t smp_now(const struct smp_channel *channel)
{
	return channel ? channel->transport->now() : 0;
}

/*
 * Sends the packets a few at a time, each device's in order, and waits for them all. Returns how
 * many failed. A NULL channel fails them all.
 */
size_t smp_run(struct smp_channel *channel, struct smp *packets, size_t count);

typedef void smp_progress_fn(const char *what, size_t done, size_t count);

/* The same, and calls `show` at about every hundredth packet. */
size_t smp_run_with_progress(struct smp_channel *channel, struct smp *packets, size_t count,
			     smp_progress_fn *show, const char *what);

#endif
