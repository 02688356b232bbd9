/* SPDX-License-Identifier: BSD-2-Clause */
/* `ibtenant why` about the past. */
#ifndef IBTENANT_CLI_WHY_PAST_H
#define IBTENANT_CLI_WHY_PAST_H

#include "cli/audit/question.h"

/* Answers for a period, and returns the exit code. */
int why_in_period(struct cli *cli, const char *const names[2], struct question_options options);
/*
 * Gives `answer`, which explains the keys at the moment `time`, the word that the period around it
 * would get. False with an error.
 */
bool why_at_moment(struct cli *cli, const char *const names[2], struct question_options options,
		   int64_t time, json_t *answer);

/* These take either answer. */
int why_exit_code(const json_t *answer);
void why_format_headline(struct buf *out, const json_t *answer);
void why_format_spans(struct buf *out, const json_t *answer);

#endif
