/* SPDX-License-Identifier: BSD-2-Clause */
/* The times of a period about which an answer cannot be sure. */
#ifndef IBTENANT_AUDIT_REPORT_DOUBTS_H
#define IBTENANT_AUDIT_REPORT_DOUBTS_H

#include "audit/past/selection.h"

/*
 * Adds "period", "watched", "doubts" and "bridged_gaps" to an answer about the ports of these
 * selections. Returns whether there is a doubt.
 */
bool add_doubts(json_t *answer, const struct past *past, const struct selection *selections,
		size_t count);

#endif
