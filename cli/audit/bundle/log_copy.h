/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A log as it was at one moment, pinned by open files so that neither its writer nor retention
 * changes it. While it is pinned, the log's readers see it in place of the state folder.
 */
#ifndef IBTENANT_CLI_AUDIT_BUNDLE_LOG_COPY_H
#define IBTENANT_CLI_AUDIT_BUNDLE_LOG_COPY_H

#include "cli/cli.h"
#include "lib/log/mount.h"

#define MANAGER_NAME_SIZE 80

struct log_copy {
	const char *state_dir;
	char manager[MANAGER_NAME_SIZE];            /* the caller's: its folder in a bundle */
	struct ARRAY_OF(struct log_member) members; /* by name */
	struct log_mount *mount;
};

/*
 * Pins all that the log has now. If it is in use, this waits a few seconds for a checkpoint that
 * covers that, and ends there. False with an error. Release it either way.
 */
bool log_copy_take(struct cli *cli, const char *state_dir, struct log_copy *copy);
void log_copy_release(struct log_copy *copy);

#endif
