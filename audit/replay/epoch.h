/* SPDX-License-Identifier: BSD-2-Clause */
/* What a log's lines say of the shared store. Neither function parses a policy that a line has. */
#ifndef IBTENANT_AUDIT_REPLAY_EPOCH_H
#define IBTENANT_AUDIT_REPLAY_EPOCH_H

#include "lib/log/line.h"

/* All is 0 for a manager with no store. */
struct epoch {
	uint64_t history;
	uint64_t number;
	bool own; /* it is this manager that has claimed it */
};

/* By history and then by number. */
int epoch_compare(const struct epoch *a, const struct epoch *b);
/* Sets `epoch` if the line states it, as "epoch" and "snapshot" do. Returns whether it does. */
bool epoch_follow(struct epoch *epoch, const struct log_line *line);
/*
 * Whether the line accepts a generation that another manager made. If so, `made` is when, by that
 * manager's clock, or 0. It may be NULL.
 */
bool generation_was_followed(const struct log_line *line, int64_t *made);

#endif
