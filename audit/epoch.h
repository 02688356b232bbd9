/* SPDX-License-Identifier: BSD-2-Clause */
/* What a log's lines say of the shared store. Nothing here parses a policy, or can fail. */
#ifndef IBTENANT_AUDIT_EPOCH_H
#define IBTENANT_AUDIT_EPOCH_H

#include "lib/log/line.h"

/* All is 0 for a manager with no store. */
struct epoch {
	uint64_t history;
	uint64_t number;
	uint64_t master;
	bool own; /* it is this manager that has claimed it */
};

struct claim {
	struct epoch epoch;
	int64_t since;
};

/* By history and then by number. */
int epoch_compare(const struct epoch *a, const struct epoch *b);
/* Sets `epoch` if the line states it, as "epoch" and "snapshot" do. Returns whether it does. */
bool epoch_follow(struct epoch *epoch, const struct log_line *line);
/* The first that one of a log's files states; all 0 if it cannot be read. */
struct epoch epoch_of_file(const char *state_dir, uint64_t number);

/* The same in every manager's record of one generation. It has no padding. */
struct generation_id {
	uint64_t number;
	char digest[DIGEST_TEXT_SIZE - 1];
};

/* Of a "policy_accepted" line. */
struct generation_id generation_id_of(const struct log_line *line);
/*
 * Whether the line accepts a generation that another manager made. If so, `made` is when, by that
 * manager's clock, or 0. It may be NULL.
 */
bool generation_was_followed(const struct log_line *line, int64_t *made);

#endif
