/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The signed statements by which each key names the next, so that a tenant's first audit.pub goes
 * on verifying. A `key` record names who rotated, so evidence carries only the handover inside it.
 * The first release's records have neither, and are carried whole.
 */
#ifndef IBTENANT_AUDIT_EXPORT_HANDOVERS_H
#define IBTENANT_AUDIT_EXPORT_HANDOVERS_H

#include <jansson.h>

#include "lib/log/seal.h"

#define MAX_HANDOVERS 10000

/*
 * The statements that lead up to `key`, oldest first, as an array of lines. They go back as far as
 * the state folder tells, and never past a lost key. Returns 0 or -errno.
 */
int handovers_collect(const char *state_dir, const struct public_key *key, json_t **lines);

/* False unless the line is such a statement, and its signature holds. */
bool handover_parse(const char *line, struct public_key *from, struct public_key *to);

#endif
