/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of a plan's text that says what becomes of each tenant. */
#ifndef IBTENANT_POLICY_PLAN_TENANTS_TEXT_H
#define IBTENANT_POLICY_PLAN_TENANTS_TEXT_H

#include <jansson.h>

#include "lib/base/buf.h"

/* By name: the tenants that come, go, or gain or lose hosts or keys. Then the ports in none. */
void add_tenants(struct buf *out, const json_t *plan);

#endif
