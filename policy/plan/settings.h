/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of a plan about what is not a port's keys: QoS, routing, IPoIB and the lease pool. */
#ifndef IBTENANT_POLICY_PLAN_SETTINGS_H
#define IBTENANT_POLICY_PLAN_SETTINGS_H

#include "policy/policy.h"

/* Each returns NULL when out of memory. */

/*
 * [{section, name, setting, before, after, effect, used_by}]. The values are text, and `effect`
 * tells what becomes of running jobs. `name` is null for a section that has none.
 */
json_t *plan_settings(const struct policy *before, const struct policy *after);
/* The names of the settings in which two versions of a partition differ. */
json_t *plan_setting_names(const struct partition *a, const struct partition *b);
/* Adds to `warnings` (taken) if the SL of running jobs is closed to them. */
json_t *plan_warn_of_levels(json_t *warnings, const struct policy *before,
			    const struct policy *after);

#endif
