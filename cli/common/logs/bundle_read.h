/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens a tar file of audit logs, so that they are read where they lie. Nothing is unpacked. */
#ifndef IBTENANT_CLI_COMMON_LOGS_BUNDLE_READ_H
#define IBTENANT_CLI_COMMON_LOGS_BUNDLE_READ_H

#include "cli/cli.h"

#define BUNDLE_MAX_LOGS 64

/* A list of open bundles. NULL is the empty one. */
struct log_bundle;

/*
 * Mounts the log in the bundle's folder `only`, or every log if that is "", and appends their names
 * to `state_dirs`. False with an error. Either way it may add to `*list`.
 */
bool log_bundle_open(struct cli *cli, const char *path, const char *only, struct log_bundle **list,
		     struct value_list *state_dirs);
/* Ends the mounts, and frees their names. */
void log_bundles_close(struct log_bundle *list);

#endif
