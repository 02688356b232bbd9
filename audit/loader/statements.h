/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows the operator's assertions. */
#ifndef IBTENANT_AUDIT_LOADER_STATEMENTS_H
#define IBTENANT_AUDIT_LOADER_STATEMENTS_H

#include "audit/loader/loader.h"

void statements_settle(struct loader *loader, int64_t time);
bool statements_are_lapsed(const struct past *past);
void statements_finish(struct past *past);

#endif
