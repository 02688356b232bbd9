/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * OpenSM's partition file, and UFM's requests. The same meaning gives the same bytes. Lines stay
 * short and carry no operator's text but checked names, since any parse error makes OpenSM open the
 * fabric.
 */
#ifndef IBTENANT_POLICY_RENDER_H
#define IBTENANT_POLICY_RENDER_H

#include "policy/decide.h"

/* The file for a subnet manager without the plugin. It covers absent ports too. */
void render_partitions(const struct decisions *decisions, struct buf *out);

/*
 * The file that gives exactly `holdings` (by GUID) and 0x7fff to every other port, with no ALL
 * keyword. Names and groups come from `policy`; a key that it lacks gets a default IPoIB group.
 */
void render_holdings(const struct policy *policy, const struct holding *holdings, size_t count,
		     struct buf *out);

/* The file that leaves every port but the subnet manager's with 0x7fff alone. */
extern const char closed_partition_file[];

#define UFM_REQUESTS_FILE "ufm-requests.json"

/*
 * Appends {"version": 1, "requests": [{"method", "path", "body"}]}, to be sent in that order.
 * Each key's members are replaced, so sending them twice does no harm. What UFM's API cannot
 * state goes into `diags` as warnings. Running out of memory sets `out->failed`.
 */
void render_ufm(const struct decisions *decisions, struct buf *out, struct diags *diags);

#endif
