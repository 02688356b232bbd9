/* SPDX-License-Identifier: BSD-2-Clause */
/* The checkpoints that tie a tenant's evidence to the logs that it was made from. */
#ifndef IBTENANT_AUDIT_EXPORT_CHECKPOINTS_H
#define IBTENANT_AUDIT_EXPORT_CHECKPOINTS_H

#include "lib/log/trust.h"

/*
 * Appends to `lines` the log's first checkpoint from `time` on, or else its last. It waits a few
 * seconds for a running writer to sign. Returns 0 or -errno; -EBADMSG if there is no good one.
 */
int checkpoint_collect(const char *state_dir, int64_t time, json_t *lines);

/* {"seq", "time", "key", "sha256", "matched"}; NULL unless it is a checkpoint, and well signed. */
json_t *checkpoint_to_json(const char *line);

/*
 * Sets "matched" in each of those, and returns whether all are among the anchors. One that is not
 * gains "conflict", which says whether its key signed another record under the same number.
 */
bool checkpoints_match(json_t *checkpoints, const struct log_trust *trust);

#endif
