/* SPDX-License-Identifier: BSD-2-Clause */
/* ibtenant lease reconcile. */
#ifndef IBTENANT_CLI_LEASE_RECONCILE_H
#define IBTENANT_CLI_LEASE_RECONCILE_H

#include "cli/cli.h"

extern const struct command lease_reconcile_command;

#endif
