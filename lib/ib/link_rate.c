/* SPDX-License-Identifier: BSD-2-Clause */
/* From the PortInfo of a link's ends to its rates. */
#include "lib/ib/link_rate.h"

#include <string.h>

#include "lib/base/util.h"
#include "lib/ib/link_speed.h"

/* Bytes of PortInfo. A name in two parts gives the upper half, and then the lower. */
enum {
	WIDTH_ENABLED = 29,
	WIDTH_SUPPORTED = 30,
	WIDTH_ACTIVE = 31,
	SPEED_SUPPORTED_AND_STATE = 32,
	SPEED_ACTIVE_AND_ENABLED = 35,
	EXTENDED_ACTIVE_AND_SUPPORTED = 62,
	EXTENDED_ENABLED = 63,
	PORT_INFO_SIZE
};

#define STATE_ARMED 3

/* The most physical lanes that a mask of link widths allows; 0 for none. */
static uint8_t widest(unsigned int widths)
{
	static const uint8_t lanes_by_bit[] = { 1, 4, 8, 12, 2 };
	uint8_t most = 0;

	for (size_t bit = 0; bit < ARRAY_SIZE(lanes_by_bit); bit++)
		if (widths >> bit & 1 && lanes_by_bit[bit] > most)
			most = lanes_by_bit[bit];
	return most;
}

/* The highest of a set of four speeds, in the place of the active speed in its byte. */
static uint8_t as_active(unsigned int speeds)
{
	uint8_t highest = 8;

	while (highest && !(speeds & highest))
		highest >>= 1;
	return (uint8_t)(highest << 4);
}

struct link_end link_end_decode(const void *info, const void *agent)
{
	const uint8_t *port = info;
	/* As it would read if the link ran at the best speed that this end allows. */
	uint8_t at_best[PORT_INFO_SIZE];

	memcpy(at_best, port, sizeof(at_best));
	at_best[SPEED_ACTIVE_AND_ENABLED] =
		as_active(port[SPEED_SUPPORTED_AND_STATE] >> 4 & port[SPEED_ACTIVE_AND_ENABLED]);
	at_best[EXTENDED_ACTIVE_AND_SUPPORTED] =
		as_active(port[EXTENDED_ACTIVE_AND_SUPPORTED] & port[EXTENDED_ENABLED]);
	return (struct link_end){
		.active = { port_info_lane_mbps(port, agent), widest(port[WIDTH_ACTIVE]) },
		.enabled = { port_info_lane_mbps(at_best, agent),
			     widest(port[WIDTH_SUPPORTED] & port[WIDTH_ENABLED]) },
		.widest = widest(port[WIDTH_SUPPORTED]),
		.is_new = (port[SPEED_SUPPORTED_AND_STATE] & 0xf) < STATE_ARMED,
	};
}

static struct link_rate least(struct link_rate a, struct link_rate b)
{
	return (struct link_rate){ a.lane_mbps < b.lane_mbps ? a.lane_mbps : b.lane_mbps,
				   a.width < b.width ? a.width : b.width };
}

struct link_rate link_enabled_rate(const struct link_end ends[2])
{
	return least(ends[0].enabled, ends[1].enabled);
}

struct link_rate link_running_rate(const struct link_end ends[2])
{
	struct link_rate enabled = link_enabled_rate(ends);

	return link_mbps(enabled) ? least(ends[0].active, enabled) : ends[0].active;
}
