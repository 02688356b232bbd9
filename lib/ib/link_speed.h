/* SPDX-License-Identifier: BSD-2-Clause */
/* Link speeds, and which of them each version of upstream OpenSM can manage. */
#ifndef IBTENANT_LIB_IB_LINK_SPEED_H
#define IBTENANT_LIB_IB_LINK_SPEED_H

#include "lib/base/buf.h"
#include "lib/ib/fabric.h"

#define LANE_MBPS_NDR 100000
#define LANE_MBPS_XDR 200000

struct lane_speed {
	const char *name;
	uint32_t mbps;
};

/* "FDR10" comes before "FDR", which it starts with. The last has no name. */
extern const struct lane_speed lane_speeds[];

/*
 * The speed of one lane in Mb/s, or 0, from the bytes of a PortInfo: libraries that are older than
 * a speed take it for QDR. `agent` is the PortInfo with the capabilities, which is port 0's on a
 * switch, and may be NULL.
 */
uint32_t port_info_lane_mbps(const void *info, const void *agent);

enum speed_support {
	SPEED_SUPPORTED,
	SPEED_NEEDS_FIX, /* with a fix that the version string does not show */
	SPEED_UNSUPPORTED
};

/*
 * Whether the OpenSM of `version`, as in "OpenSM 3.3.23", can manage the fabric's fastest links.
 * If not, appends what will fail to `problem`, and what to run instead to `fix`.
 */
enum speed_support link_speed_support(const struct fabric *fabric, const char *version,
				      struct buf *problem, struct buf *fix);
/* 0 if no link's speed is known. */
uint32_t fabric_fastest_lane_mbps(const struct fabric *fabric);

#endif
