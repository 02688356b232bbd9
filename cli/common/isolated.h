/* SPDX-License-Identifier: BSD-2-Clause */
/* Isolated hosts, as `status`, `isolate` and `release` show them. */
#ifndef IBTENANT_CLI_COMMON_ISOLATED_H
#define IBTENANT_CLI_COMMON_ISOLATED_H

#include <jansson.h>

#include "lib/base/buf.h"

/* Appends their names as a host list, and then their tenants in brackets. */
void format_isolated_hosts(struct buf *out, const json_t *all);
/* A line for each group that was isolated together, with when, by whom and why. */
void format_isolated_groups(struct buf *out, const json_t *all);

#endif
