/* SPDX-License-Identifier: BSD-2-Clause */
/* Audit records in words. */
#ifndef IBTENANT_CLI_COMMON_LOGS_DESCRIBE_H
#define IBTENANT_CLI_COMMON_LOGS_DESCRIBE_H

#include "lib/base/buf.h"
#include "lib/log/line.h"

/* Appends what a record says, in words and escaped, without its time and type. */
void audit_describe(struct buf *out, const struct log_line *line, json_t *record);
/* The same for its cause, actor and reason alone: " (apply by root: ticket 7)". */
void audit_describe_origin(struct buf *out, const json_t *record);

#endif
