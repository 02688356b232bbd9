/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells why ports do not follow the policy, and what ends that. */
#ifndef IBTENANT_CLI_VIEW_HOLDS_H
#define IBTENANT_CLI_VIEW_HOLDS_H

#include "cli/common/table.h"

/* Appends a paragraph for each kind of "hold" among `ports`, which have a "name" too. */
void format_holds(struct buf *out, const json_t *ports);

#endif
