/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether a policy folder holds something other than the policy in force. */
#ifndef IBTENANT_CLI_COMMON_UNAPPLIED_H
#define IBTENANT_CLI_COMMON_UNAPPLIED_H

#include "cli/cli.h"

/*
 * True if the files in `folder` are not those that the state folder has in force, as after an edit
 * or a rollback. False also where either cannot be read, which is no error.
 */
bool folder_is_unapplied(const struct cli *cli, const char *folder);

#endif
