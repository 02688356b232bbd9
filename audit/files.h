/* SPDX-License-Identifier: BSD-2-Clause */
/* A policy's files as the audit log holds them, byte for byte. */
#ifndef IBTENANT_AUDIT_FILES_H
#define IBTENANT_AUDIT_FILES_H

#include "policy/bundle.h"

/*
 * {"digest", "base", "files", "removed"}: what turns `base` (NULL for nothing) into `bundle`.
 * NULL when out of memory.
 */
json_t *files_to_json(const struct bundle *bundle, const struct bundle *base);
/* The reverse, given the same base. -EINVAL unless the result has the recorded digest. */
int files_from_json(const json_t *object, const struct bundle *base, struct bundle **bundle);

#endif
