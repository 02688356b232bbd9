/* SPDX-License-Identifier: BSD-2-Clause */
/* Link speeds, and which of them each version of upstream OpenSM can manage. */
#include "lib/ib/link_speed.h"

#include <stdlib.h>
#include <string.h>

/* Bytes of PortInfo, and bits in them. */
enum {
	CAPABILITIES = 22,
	SPEED_ACTIVE = 35,
	SPEED_EXT_ACTIVE_2 = 56,
	CAPABILITIES_2 = 60,
	SPEED_EXT_ACTIVE = 62
};

#define HAS_EXTENDED_SPEEDS 0x40
#define HAS_CAPABILITIES_2 0x80
#define HAS_EXTENDED_SPEEDS_2 0x08
#define XDR_ACTIVE 0x20

/* NVIDIA's OpenSM is numbered from 4 up. */
#define UPSTREAM_PREFIX "OpenSM 3.3."
#define FIRST_RELEASE_WITH_NDR 24
#define NVIDIA_INSTEAD "NVIDIA's subnet manager, with `ibtenant render` and `ibtenant verify`"

const struct lane_speed lane_speeds[] = {
	{ "SDR", 2500 },          { "DDR", 5000 },  { "QDR", 10000 }, { "FDR10", 10000 },
	{ "FDR", 14000 },         { "EDR", 25000 }, { "HDR", 50000 }, { "NDR", LANE_MBPS_NDR },
	{ "XDR", LANE_MBPS_XDR }, { NULL, 0 },
};

uint32_t port_info_lane_mbps(const void *info, const void *agent)
{
	static const uint32_t basic[16] = { [1] = 2500, [2] = 5000, [4] = 10000 };
	static const uint32_t extended[16] = {
		[1] = 14000, [2] = 25000, [4] = 50000, [8] = LANE_MBPS_NDR
	};
	const uint8_t *port = info, *able = agent;

	if (able && (able[CAPABILITIES] & HAS_CAPABILITIES_2) &&
	    (able[CAPABILITIES_2] & HAS_EXTENDED_SPEEDS_2) &&
	    (port[SPEED_EXT_ACTIVE_2] & XDR_ACTIVE))
		return LANE_MBPS_XDR;
	if (able && (able[CAPABILITIES] & HAS_EXTENDED_SPEEDS) &&
	    extended[port[SPEED_EXT_ACTIVE] >> 4])
		return extended[port[SPEED_EXT_ACTIVE] >> 4];
	return basic[port[SPEED_ACTIVE] >> 4];
}

/* Only switches are believed: a tenant's HCA could claim any speed. */
uint32_t fabric_fastest_lane_mbps(const struct fabric *fabric)
{
	uint32_t fastest = 0;

	for (size_t i = 0; i < fabric->node_count; i++) {
		const struct fabric_node *node = fabric->nodes[i];

		for (unsigned int n = 1; node->type == NODE_SWITCH && n <= node->port_count; n++)
			if (node->ports[n].peer && node->ports[n].lane_mbps > fastest)
				fastest = node->ports[n].lane_mbps;
	}
	return fastest;
}

enum speed_support link_speed_support(const struct fabric *fabric, const char *version,
				      struct buf *problem, struct buf *fix)
{
	uint32_t fastest = fabric_fastest_lane_mbps(fabric);
	size_t prefix = strlen(UPSTREAM_PREFIX);

	if (fastest < LANE_MBPS_NDR || strncmp(version, UPSTREAM_PREFIX, prefix) != 0)
		return SPEED_SUPPORTED;
	if (fastest > LANE_MBPS_NDR) {
		buf_printf(problem,
			   "the fabric has XDR links, which %s does not know: it gives paths too "
			   "low a rate, and refuses joins to multicast groups of a higher one",
			   version);
		buf_puts(fix, "run " NVIDIA_INSTEAD);
		return SPEED_UNSUPPORTED;
	}
	buf_puts(fix, "run upstream OpenSM 3.3.24 with its later commit a58c675e, and the plugin "
		      "built against that, or " NVIDIA_INSTEAD);
	if (strtoul(version + prefix, NULL, 10) >= FIRST_RELEASE_WITH_NDR) {
		buf_puts(problem, "the fabric has NDR links, on which OpenSM 3.3.24 as released is "
				  "reported to lose packets");
		return SPEED_NEEDS_FIX;
	}
	buf_printf(problem,
		   "the fabric has NDR links, and %s predates NDR: it rates a 400 Gb/s path at 40 "
		   "Gb/s, which slows connections that follow path records, and refuses joins to "
		   "faster multicast groups; lost packets are reported too",
		   version);
	return SPEED_UNSUPPORTED;
}
