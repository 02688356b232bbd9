/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which packet of a batch to send next. Management packets have no flow control, and a switch drops
 * what it has no room for, so few are in flight at once. Yet a dead device must not hold up the
 * others for a whole timeout. A slow switch and a dead device look alike until a later packet
 * overtakes the silent one, so only then does the silent one stop counting.
 */
#ifndef IBTENANT_MAD_WINDOW_H
#define IBTENANT_MAD_WINDOW_H

#include "lib/base/clock.h"
#include "mad/smp.h"

/* A packet is overdue after this long. */
#define SMP_SILENCE (10 * MILLISECOND)
#define SMP_MAX_FLYING 128

struct window_limits {
	size_t width;       /* packets that count as in flight, and the most for any one device */
	size_t most_flying; /* with those that no longer count; at most SMP_MAX_FLYING */
	/* A device is not sent the rest of its packets once one has been lost after this long. */
	int64_t dead_after;
};

struct flight {
	struct smp *packet;
	int64_t sent;
	uint32_t tag;
	bool overtaken; /* a later packet has come back through the last switch on its route */
};

struct smp_window {
	struct smp *packets;
	size_t count;
	size_t next;          /* where the search for a packet goes on */
	size_t first_skipped; /* because its device had its fill; `count` if none was */
	struct window_limits limits;
	int64_t last_landing;                  /* 0 before the first packet is sent */
	struct flight flights[SMP_MAX_FLYING]; /* oldest first */
	size_t flying;
};

void window_start(struct smp_window *window, struct smp *packets, size_t count,
		  struct window_limits limits);
/* The next packet, which is then in flight. NULL if none may be sent now, or none is due. */
struct smp *window_take(struct smp_window *window, uint32_t tag, int64_t now);
/* The packet in flight that was taken with this tag, or NULL. */
struct smp *window_find(const struct smp_window *window, uint32_t tag);
void window_land(struct smp_window *window, const struct smp *packet, bool answered, int64_t now);

#endif
