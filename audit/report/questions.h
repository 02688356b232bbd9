/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An auditor's questions about a past. The answers are JSON as doc/audit.md describes it, and NULL
 * after an unknown name, with an error in `diags`.
 */
#ifndef IBTENANT_AUDIT_REPORT_QUESTIONS_H
#define IBTENANT_AUDIT_REPORT_QUESTIONS_H

#include "audit/past/past.h"
#include "audit/past/selection.h"

/* Did the first reach the second? With no `diags`, an unknown name is a doubt. */
json_t *ask_why(const struct past *past, const char *const names[2], struct diags *diags);
/* What could reach it? */
json_t *ask_reach(const struct past *past, const char *name, struct diags *diags);
/* Who had these hosts? */
json_t *ask_holders(const struct past *past, const char *name, struct diags *diags);

/* doubts.c: the times of a period about which an answer cannot be sure. */

/*
 * Adds "period", "watched", "doubts" and "bridged_gaps" to an answer about the ports of these
 * selections. Returns whether there is a doubt.
 */
bool add_doubts(json_t *answer, const struct past *past, const struct selection *selections,
		size_t count);

#endif
