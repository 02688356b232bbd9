/* SPDX-License-Identifier: BSD-2-Clause */
/* Reports as self-contained HTML pages. */
#ifndef IBTENANT_AUDIT_PAGE_PAGE_H
#define IBTENANT_AUDIT_PAGE_PAGE_H

#include "audit/report/report.h"

/*
 * This page has no limit on its length, so `drain` is called between rows, and may empty `out`.
 * Once it returns false, the page is left unfinished.
 */
void page_for_operator(struct buf *out, const struct report *report,
		       bool (*drain)(struct buf *out, void *context), void *context);
/* From what report_for_tenant() gives, and nothing else. */
void page_for_tenant(struct buf *out, const json_t *report);

#endif
