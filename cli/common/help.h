/* SPDX-License-Identifier: BSD-2-Clause */
/* --help, from the tables that also drive parsing. */
#ifndef IBTENANT_CLI_COMMON_HELP_H
#define IBTENANT_CLI_COMMON_HELP_H

#include "cli/common/arguments.h"

void help_format(const struct invocation *invocation, struct buf *out);

#endif
