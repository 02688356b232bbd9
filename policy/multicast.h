/* SPDX-License-Identifier: BSD-2-Clause */
/* IPoIB's multicast groups, as RFC 4391 forms them and with OpenSM's defaults. */
#ifndef IBTENANT_POLICY_MULTICAST_H
#define IBTENANT_POLICY_MULTICAST_H

#include "policy/policy.h"

#define IPOIB_QKEY 0x0b1b
#define LINK_LOCAL_SCOPE 2
/* What OpenSM gives a group that states nothing. */
#define GROUP_MTU 2048
#define GROUP_RATE_MBPS 10000

static inline bool mgid_is_ip(const uint8_t mgid[16])
{
	return (mgid[2] == 0x40 || mgid[2] == 0x60) && mgid[3] == 0x1b;
}

static inline struct multicast_group broadcast_group(uint16_t pkey)
{
	return (struct multicast_group){
		.mgid = { 0xff, 0x10 | LINK_LOCAL_SCOPE, 0x40, 0x1b,
			  (uint8_t)((pkey | PKEY_FULL) >> 8), (uint8_t)pkey, [12] = 0xff, 0xff,
			  0xff, 0xff },
		.mtu = GROUP_MTU,
		.rate_mbps = GROUP_RATE_MBPS,
		.qkey = IPOIB_QKEY,
		.scope = LINK_LOCAL_SCOPE,
	};
}

#endif
