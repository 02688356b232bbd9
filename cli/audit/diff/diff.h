/* SPDX-License-Identifier: BSD-2-Clause */
/* The parts of `ibtenant audit diff`. */
#ifndef IBTENANT_CLI_AUDIT_DIFF_DIFF_H
#define IBTENANT_CLI_AUDIT_DIFF_DIFF_H

#include "cli/cli.h"

/*
 * [{"name", "change", "diff"}] for the operator's files that differ. "diff" is a unified diff,
 * escaped but for its tabs and newlines. NULL with an error.
 */
json_t *diff_files(struct cli *cli, const struct bundle *before, const struct bundle *after);

/* Words the command's result for people. */
void diff_format(struct buf *out, const json_t *result);

#endif
