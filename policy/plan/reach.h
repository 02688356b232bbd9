/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of a plan that says which tenants gain or lose reach. */
#ifndef IBTENANT_POLICY_PLAN_REACH_H
#define IBTENANT_POLICY_PLAN_REACH_H

#include "policy/decide.h"

/* One side of a comparison. */
struct plan_side {
	const struct decisions *decisions;
	const struct holding *actual; /* by GUID: ports that hold other keys than were decided */
	size_t actual_count;
};

struct pkeys plan_side_keys(const struct plan_side *side, const struct decision *port);
/* For a port with other keys than were decided, the tenant whose key is at its index 0. */
const struct partition *plan_side_tenant(const struct plan_side *side, const struct decision *port);

/* [{"tenant", "other", "change"}], by name. NULL when out of memory. */
json_t *plan_reach(const struct plan_side *before, const struct plan_side *after,
		   json_t **warnings);

#endif
