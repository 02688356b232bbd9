/* SPDX-License-Identifier: BSD-2-Clause */
/* What a change would do, by name. */
#ifndef IBTENANT_POLICY_PLAN_H
#define IBTENANT_POLICY_PLAN_H

#include "policy/decide.h"

/*
 * Compares two sets of decisions on one fabric. `held` (by GUID, may be NULL) says what ports hold
 * where that is not what `before` gives them, as for held ports. NULL when out of memory.
 *
 * The result's "id" is a short digest of both bundles and of the ports' changes: a plan is stale
 * when building it again gives another id. The other members:
 *
 *   changed, from, to (the bundles' digests), files [{name, change}],
 *   partitions [{name, kind, pkey, change, settings}], reach [{tenant, other, change}], warnings,
 *   ports [{guid, name, at, present, tenant_before, tenant_after, status_before, status_after,
 *           before, after, gained, lost}]
 */
json_t *plan_build(const struct decisions *before, const struct holding *held, size_t held_count,
		   const struct decisions *after);

/* Appends a plan as text for a terminal. */
void plan_format(const json_t *plan, struct buf *out);

#endif
