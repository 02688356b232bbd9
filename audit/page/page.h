/* SPDX-License-Identifier: BSD-2-Clause */
/* Reports as self-contained HTML pages. */
#ifndef IBTENANT_AUDIT_PAGE_PAGE_H
#define IBTENANT_AUDIT_PAGE_PAGE_H

#include "audit/report/report.h"

void page_for_operator(struct buf *out, const struct report *report);
/* From what report_for_tenant() gives, and nothing else. */
void page_for_tenant(struct buf *out, const json_t *report);

#endif
