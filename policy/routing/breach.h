/* SPDX-License-Identifier: BSD-2-Clause */
/* Reservations that the `tenant` engine's routes cannot honour on a fabric. */
#ifndef IBTENANT_POLICY_ROUTING_BREACH_H
#define IBTENANT_POLICY_ROUTING_BREACH_H

#include "policy/routing/paths.h"

/* One for each tenant whose routes are affected, with one example. */
struct breach {
	const struct partition *tenant;
	const struct partition *owner; /* of `via`; NULL if that is unreserved */
	const struct fabric_node *from;
	const struct fabric_node *to;
	const struct fabric_node *via; /* NULL, like the two above, if its spines are all gone */
	size_t switch_pairs;           /* how many pairs of `from` and `to` there are */
};

struct breaches ARRAY_OF(struct breach);

/*
 * Appends to `breaches`, by the tenant's key. Routes count that lead to a tenant
 * from its own ports, from services and from management. Returns 0 or -ENOMEM.
 */
int find_breaches(struct paths *paths, const struct decisions *decisions,
		  struct breaches *breaches);
/* Appends what happens, as a clause. */
void breach_describe(const struct policy *policy, const struct breach *breach, struct buf *out);

#endif
