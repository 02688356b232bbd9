/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds a past from audit logs. */
#ifndef IBTENANT_AUDIT_LOADER_LOAD_H
#define IBTENANT_AUDIT_LOADER_LOAD_H

#include "audit/past/past.h"

/* NULL with an error in `diags` if a log cannot be read. Damage is no error here. */
struct past *past_load(const struct past_request *request, struct diags *diags);

/*
 * past_load() and history_at() for the moment `request->to`, as a rule in one walk. NULL with an
 * error if either fails. Otherwise the caller also frees `*view`.
 */
struct past *past_load_with_view(const struct past_request *request, struct view **view,
				 struct observation *observation, struct diags *diags);

#endif
