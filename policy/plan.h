/* SPDX-License-Identifier: BSD-2-Clause */
/* What a change would do, by name. */
#ifndef IBTENANT_POLICY_PLAN_H
#define IBTENANT_POLICY_PLAN_H

#include "policy/decide.h"

/*
 * Compares two sets of decisions on one fabric. `held` (by GUID, may be NULL) says what ports hold
 * where that is not what `before` gives them, as on a frozen fabric. NULL when out of memory.
 *
 * The result's "id" is a short digest of both bundles and of the ports' changes: a plan is stale
 * when building it again gives another id. The other members are described in ibtenant(8).
 */
json_t *plan_build(const struct decisions *before, const struct holding *held, size_t held_count,
		   const struct decisions *after);

#endif
