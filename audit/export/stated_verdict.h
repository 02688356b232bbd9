/* SPDX-License-Identifier: BSD-2-Clause */
/* The verdict that a file of evidence states, or that follows from what it states. */
#ifndef IBTENANT_AUDIT_EXPORT_STATED_VERDICT_H
#define IBTENANT_AUDIT_EXPORT_STATED_VERDICT_H

#include "audit/export/evidence_file.h"

/*
 * {"result", "summary", "reasons", "not_covered"} with all text escaped; NULL if the summary gives
 * none. The first release wrote no verdict, so one is derived, and "not_covered" has its limits.
 */
json_t *stated_verdict(const struct evidence_file *file, const json_t *summary,
		       const struct export_id *id);

/* From 0 for "apart" up to the worst; -1 for no verdict. */
int verdict_rank(const json_t *verdict);

#endif
