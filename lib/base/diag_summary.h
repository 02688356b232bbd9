/* SPDX-License-Identifier: BSD-2-Clause */
/* Diagnostics as people read them: a line for each kind. */
#ifndef IBTENANT_LIB_BASE_DIAG_SUMMARY_H
#define IBTENANT_LIB_BASE_DIAG_SUMMARY_H

#include "lib/base/diag.h"

/*
 * Adds the listed diagnostics to `summary`, in order. Where several are alike (wording.h), the
 * first stands for all: it ends with their number, and with the values and places that differ, as
 * host lists. Those of errors are never cut short. Returns whether any were summed up.
 */
bool diags_sum_up(const struct diags *diags, struct diags *summary);

#endif
