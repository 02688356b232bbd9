/* SPDX-License-Identifier: BSD-2-Clause */
/* `ibtenant why` about the past. */
#ifndef IBTENANT_CLI_WHY_PAST_H
#define IBTENANT_CLI_WHY_PAST_H

#include "cli/common/logs/question.h"

/* Answers for a period, and returns the exit code. */
int why_in_period(struct cli *cli, const char *const names[2], struct question_options options);
/* Adds to `answer`, which explains the keys of one moment, what the past of that moment says. */
void why_at_moment(struct cli *cli, const struct past *past, const char *const names[2],
		   json_t *answer);

/* These take either answer. */
int why_exit_code(const json_t *answer);
void why_format_headline(struct buf *out, const json_t *answer);
void why_format_spans(struct buf *out, const json_t *answer);

#endif
