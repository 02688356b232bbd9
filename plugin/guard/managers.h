/* SPDX-License-Identifier: BSD-2-Clause */
/* Which ports may run a subnet manager. */
#ifndef IBTENANT_PLUGIN_GUARD_MANAGERS_H
#define IBTENANT_PLUGIN_GUARD_MANAGERS_H

#include "plugin/core/opensm.h"
#include "policy/policy.h"

/*
 * Whether the policy trusts this port to manage the fabric. No other port may be sent SMInfo: its
 * host would read the M_Key in the header. Needs OpenSM's lock.
 */
bool port_is_management(const struct policy *policy, osm_physp_t *endport);

#endif
