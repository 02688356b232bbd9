/* SPDX-License-Identifier: BSD-2-Clause */
/* What the commands that ask about a period share: their options, and words for their answers. */
#ifndef IBTENANT_CLI_COMMON_LOGS_QUESTION_H
#define IBTENANT_CLI_COMMON_LOGS_QUESTION_H

#include "audit/past/past.h"
#include "cli/cli.h"

/* clang-format off */
#define FROM_OPTION { "from", "TIME", "the period's start (default: when the fabric was first read)" }
#define TO_OPTION { "to", "TIME", "its end; a plain date includes that day (default: the log's end)" }
#define MAX_GAP_OPTION \
	{ "max-gap", "DURATION", "a gap up to this long counts as watched if the same tables were " \
				 "read on both sides (default: 5m; 0 for none)" }
/* clang-format on */

/* The options' values, any of which may be NULL. */
struct question_options {
	const char *from;
	const char *to;
	const char *also;
	const char *max_gap;
};

struct question {
	struct values logs;
	struct past_request request;
};

/* False with an error. Free the question either way. */
bool question_parse(struct cli *cli, struct question_options options, struct question *question);
void question_free(struct question *question);

/* The first entries of the option table of a command that uses the two functions below. */
enum {
	QUESTION_FROM,
	QUESTION_TO,
	QUESTION_ALSO,
	QUESTION_MAX_GAP,
};

struct question_options question_options_of(const struct arguments *arguments);
/* Answers about the command's one word, and refuses where the log is damaged. */
int question_run(struct cli *cli, const struct arguments *arguments,
		 json_t *(*ask)(const struct past *past, const char *name, struct diags *diags),
		 void (*format)(struct buf *out, const json_t *answer));

/* "FROM to UNTIL (DURATION)" */
void format_span(struct buf *out, const json_t *span);
/* `0x0100, service "storage" (fabric.conf:4)`, from "pkey" and what put_key_use() adds. */
void format_key_use(struct buf *out, const json_t *pkey, const json_t *use);
/* Who made a change, how and why, on part of a line. */
void format_change(struct buf *out, const json_t *change);
/* The lines on an answer's period, and on the times in it that it cannot be sure of. */
void format_doubts(struct buf *out, const json_t *answer);

#endif
