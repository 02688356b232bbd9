/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells when the master was a manager whose log exists, by the shared store, but was not given. */
#ifndef IBTENANT_AUDIT_HISTORY_MISSING_H
#define IBTENANT_AUDIT_HISTORY_MISSING_H

#include "audit/replay/replay.h"

struct missing_logs;

/* NULL if there are none. The functions below accept that. */
struct missing_logs *missing_logs_find(const char *const *state_dirs, size_t count);
void missing_logs_free(struct missing_logs *missing);

/* Makes this time a gap of GAP_NOT_GIVEN, if such a manager may have been master then. */
void missing_logs_explain(const struct missing_logs *missing, int64_t time,
			  struct observation *observation);
/* For a gap of that kind: says which log to add, unless `diags` does already. */
void missing_logs_warn(const struct observation *observation, struct diags *diags);

#endif
