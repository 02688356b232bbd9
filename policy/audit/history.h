/* SPDX-License-Identifier: BSD-2-Clause */
/* Questions about the past, answered from audit logs alone. */
#ifndef IBTENANT_POLICY_AUDIT_HISTORY_H
#define IBTENANT_POLICY_AUDIT_HISTORY_H

#include "policy/view.h"

/* How far an answer can be trusted. */
struct observation {
	bool observed;   /* a master with a writable log was watching the fabric then */
	const char *gap; /* if not, static text that says why */
	int64_t since; /* when the gap began, or when the devices were last all read; 0 if never */
};

/*
 * The fabric at `time`, from the logs of these state folders read together. NULL with an error in
 * `diags` for a time before the logs begin, or where damage makes the answer unsafe.
 */
struct view *history_at(const char *const *state_dirs, size_t count, int64_t time,
			struct observation *observation, struct diags *diags);

#endif
