/* SPDX-License-Identifier: BSD-2-Clause */
/* Audit records as CSV (RFC 4180) that a spreadsheet shows as text and never runs. */
#ifndef IBTENANT_AUDIT_REPORT_CSV_H
#define IBTENANT_AUDIT_REPORT_CSV_H

#include <jansson.h>

#include "lib/base/buf.h"

void csv_add_header(struct buf *out);
/* `log` names where the record is from, and `summary` is the record in words. */
void csv_add_record(struct buf *out, const json_t *record, const char *log, const char *summary);

#endif
