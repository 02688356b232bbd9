/* SPDX-License-Identifier: BSD-2-Clause */
/* Paths that the operator gives for files that a command will write. */
#ifndef IBTENANT_CLI_COMMON_PATHS_H
#define IBTENANT_CLI_COMMON_PATHS_H

#include <limits.h>
#include <stdbool.h>

#include "policy/bundle.h"

/* Makes `path` absolute, with no final slash. It need not exist. False if it is too long. */
bool path_make_absolute(const char *path, char out[PATH_MAX]);
/* False if either does not exist. */
bool folders_are_one(const char *a, const char *b);
/* Whether a *.conf file in `folder`, an absolute path, would be read as part of the policy. */
bool folder_is_read_as_policy(const char *folder, const char *policy_dir);
bool folder_is_new_or_empty(const char *folder);
/* Writes each source under its name, making folders as needed. Returns 0 or -errno. */
int folder_write_bundle(const char *folder, const struct bundle *bundle);

#endif
