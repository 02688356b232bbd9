/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of a comparison that says which `never` and `must` assertions differ. */
#ifndef IBTENANT_POLICY_PLAN_ASSERTIONS_H
#define IBTENANT_POLICY_PLAN_ASSERTIONS_H

#include "policy/policy.h"

/*
 * [{"name", "kind", "change", "before", "after", "uncovered": {"from", "to"}}], or NULL when out of
 * memory. `before` and `after` are the statements. An assertion is "gained", "lost" or "changed",
 * which it also is when the same words have stopped covering the ports in `uncovered`.
 */
json_t *plan_assertions(const struct policy *before, const struct policy *after);

#endif
