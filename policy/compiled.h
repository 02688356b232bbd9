/* SPDX-License-Identifier: BSD-2-Clause */
/* What a policy keeps for its lookups. The compiler fills it in, and no caller sees it. */
#ifndef IBTENANT_POLICY_COMPILED_H
#define IBTENANT_POLICY_COMPILED_H

#include <stdatomic.h>

#include "lib/base/keyed.h"
#include "lib/base/name_index.h"
#include "policy/policy.h"

struct compiled_policy {
	struct policy policy;
	atomic_uint references;
	struct arena *arena;
	struct name_index hosts;
	struct name_index switches;
	struct name_index partitions;
	struct keyed_list pins; /* the port at each pin_key(), sorted */
};

static inline const struct compiled_policy *compiled_of(const struct policy *policy)
{
	return (const struct compiled_policy *)policy;
}

static inline uint64_t pin_key(const struct policy *policy, const struct inventory_switch *at,
			       uint8_t port_number)
{
	return (uint64_t)(at - policy->switches) << 8 | port_number;
}

#endif
