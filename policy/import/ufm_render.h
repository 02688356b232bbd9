/* SPDX-License-Identifier: BSD-2-Clause */
/* Decisions as requests to UFM's PKey REST API. */
#ifndef IBTENANT_POLICY_IMPORT_UFM_RENDER_H
#define IBTENANT_POLICY_IMPORT_UFM_RENDER_H

#include "policy/decide.h"

#define UFM_REQUESTS_FILE "ufm-requests.json"

/*
 * Appends {"version": 1, "requests": [{"method", "path", "body"}]}, to be sent in that order.
 * Each key's members are replaced, so sending them twice does no harm. What UFM's API cannot
 * state goes into `diags` as warnings. Running out of memory sets `out->failed`.
 */
void ufm_render(const struct decisions *decisions, struct buf *out, struct diags *diags);

#endif
