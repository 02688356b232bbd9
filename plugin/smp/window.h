/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which packet of a batch to send next. Management packets have no flow control, and a switch drops
 * what it has no room for, so few are in flight at once. Yet a dead device must not hold up the
 * others for a whole timeout. A slow switch and a dead device look alike until a later packet
 * overtakes the silent one, so only then does the silent one stop counting. The caller locks.
 */
#ifndef IBTENANT_PLUGIN_SMP_WINDOW_H
#define IBTENANT_PLUGIN_SMP_WINDOW_H

#include "lib/base/clock.h"
#include "plugin/smp/smp.h"

/* A packet is overdue after this long. */
#define SMP_SILENCE (10 * MILLISECOND)
#define SMP_MAX_FLYING 128

struct flight {
	struct smp *packet;
	int64_t sent;
	bool overtaken; /* a later packet has come back through the last switch on its route */
};

struct smp_window {
	struct smp *packets;
	size_t count;
	size_t next;          /* where the search for a packet goes on */
	size_t first_skipped; /* because its device had its fill; `count` if none was */
	int64_t timeout;
	int64_t last_landing;                  /* 0 before the first packet is sent */
	struct flight flights[SMP_MAX_FLYING]; /* oldest first */
	size_t flying;
};

/* A device whose packet fails after `timeout` or more is not sent the rest of its own. */
void window_start(struct smp_window *window, struct smp *packets, size_t count, int64_t timeout);
/* The next packet, which is then in flight. NULL if none may be sent now, or none is due. */
struct smp *window_take(struct smp_window *window, int64_t now);
void window_land(struct smp_window *window, const struct smp *packet, bool answered, int64_t now);

#endif
