/* SPDX-License-Identifier: BSD-2-Clause */
/* What a change would do, by name. */
#ifndef IBTENANT_POLICY_PLAN_H
#define IBTENANT_POLICY_PLAN_H

#include "policy/decide.h"

#define PLAN_ID_LENGTH 12

/*
 * Compares two sets of decisions on one fabric. `actual` (by GUID, may be NULL) says what ports
 * hold where that is not what `before` gives them, as for held ports. NULL when out of memory.
 *
 * The result's "id" is a short digest of the operator's files on both sides, and of what changes:
 * a plan is stale when building it again gives another id. The other members:
 *
 *   changed, from, to (the bundles' digests), files [{name, change}],
 *   partitions [{name, kind, pkey, change, settings}], reach [{tenant, other, change}], warnings,
 *   assertions (plan/assertions.h), settings (plan/settings.h), summary and ports (plan/ports.h)
 */
json_t *plan_build(const struct decisions *before, const struct holding *actual,
		   size_t actual_count, const struct decisions *after);
/* The same without `ports`, which is most of a large plan. */
json_t *plan_build_brief(const struct decisions *before, const struct holding *actual,
			 size_t actual_count, const struct decisions *after);

/*
 * The same for a change that is past, and so without an id or advice. It has partitions, settings,
 * ports, reach, warnings, assertions, and
 *
 *   hosts [{host, tenant_before, tenant_after, ports}]: how many of its ports made that move
 */
json_t *plan_compare(const struct decisions *before, const struct decisions *after);

/* Whether one of those ports changes its tenant. */
static inline bool plan_port_moves(const json_t *port)
{
	return !json_equal(json_object_get(port, "tenant_before"),
			   json_object_get(port, "tenant_after"));
}

/* Whether the text has the form of a plan's "id". */
bool plan_id_is_whole(const char *text);

/* Appends what a plan changes, as text for a terminal. Each port is listed if it has `ports`. */
void plan_format_changes(const json_t *plan, struct buf *out);
/* The same, and a last line with its ID and totals. */
void plan_format(const json_t *plan, struct buf *out);
/* The same for the result of plan_compare(), with a host's move in place of those of its ports. */
void plan_format_comparison(const json_t *comparison, struct buf *out);

#endif
