/* SPDX-License-Identifier: BSD-2-Clause */
/* The width and speed that a link runs at, and those that its ends allow. */
#ifndef IBTENANT_LIB_IB_LINK_RATE_H
#define IBTENANT_LIB_IB_LINK_RATE_H

#include <stdbool.h>
#include <stdint.h>

/* Both are 0 if it is not known. */
struct link_rate {
	uint32_t lane_mbps;
	uint8_t width; /* in physical lanes */
};

/* One end of a cable, as discovery read it. */
struct link_end {
	struct link_rate active;
	struct link_rate enabled; /* the widest and the fastest that it both supports and enables */
	uint8_t widest;           /* that it supports */
	bool is_new;              /* it has trained, and no subnet manager has armed it yet */
};

static inline uint32_t link_mbps(struct link_rate rate)
{
	return rate.lane_mbps * rate.width;
}

/* The arguments are those of port_info_lane_mbps(). */
struct link_end link_end_decode(const void *info, const void *agent);

/* The best that both ends enable. */
struct link_rate link_enabled_rate(const struct link_end ends[2]);
/*
 * What it runs at; or what it will at its next training, if an end has been limited to less. A host
 * could claim any rate, so the first end is believed, and should be a switch's.
 */
struct link_rate link_running_rate(const struct link_end ends[2]);

#endif
