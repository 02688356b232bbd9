/* SPDX-License-Identifier: BSD-2-Clause */
/* The three jobs of `audit export`, and their options. Each returns an exit code. */
#ifndef IBTENANT_CLI_AUDIT_EXPORT_EXPORT_H
#define IBTENANT_CLI_AUDIT_EXPORT_EXPORT_H

#include "cli/common/logs/question.h"

/* The options that follow those of a question. */
enum {
	EXPORT_SITE = QUESTION_MAX_GAP + 1,
	EXPORT_AFTER,
	EXPORT_CONTINUE,
	EXPORT_TENANT,
	EXPORT_FORMAT,
	EXPORT_VERIFY,
	EXPORT_KEY,
	EXPORT_CHECKPOINT,
};

int export_records(struct cli *cli, const struct past_request *request, bool csv);
int export_tenant(struct cli *cli, const struct past_request *request, const char *const *values);
int export_verify(struct cli *cli, const struct arguments *arguments);

/* Says with `severity` which logs do not verify. The caller frees `*chain`, which may be NULL. */
int export_check_logs(struct cli *cli, const struct past_request *request, enum severity severity,
		      json_t **chain);
/* Words the result of export_verify(). */
void export_format_verification(struct buf *out, const json_t *result);

#endif
