/* SPDX-License-Identifier: BSD-2-Clause */
/* The settings that a tenant's jobs need, for `show tenant NAME --env`. */
#ifndef IBTENANT_POLICY_QOS_ENV_H
#define IBTENANT_POLICY_QOS_ENV_H

#include "policy/policy.h"

/*
 * {"name", "qos", "sl", "pkey", "pkey_index", "env": {VARIABLE: value},
 *  "ipoib": [{"partition", "pkey", "sl", "interface"}]}. NULL when out of memory.
 */
json_t *qos_env_json(const struct policy *policy, const struct partition *tenant);

/* Appends the result of qos_env_json() as text for a shell to evaluate. */
void qos_env_format(const json_t *settings, struct buf *out);

#endif
