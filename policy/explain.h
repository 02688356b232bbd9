/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Why ports hold their keys, and why they do or do not reach each other, in a view. Results are
 * JSON as doc/commands-json.md describes it, and NULL when out of memory.
 */
#ifndef IBTENANT_POLICY_EXPLAIN_H
#define IBTENANT_POLICY_EXPLAIN_H

#include "policy/view.h"

/* A view keeps keys only, so the evaluator is asked again for the lines behind them. */
struct explainer {
	const struct view *view;
	struct decisions *decisions;
};

/* Borrows `view`. Returns 0 or -ENOMEM. */
int explainer_open(struct explainer *explainer, const struct view *view);
void explainer_close(struct explainer *explainer);

/* "tenants.d/acme.conf:3", or "built in" for NOWHERE. */
json_t *explain_place(struct place place);
/* The line that gives the port this entry, as explain_place() writes it; JSON null if none does. */
json_t *explain_rule(const struct explainer *explainer, const struct view_port *port,
		     uint16_t pkey);
/* {"pkey", "partition", "kind"}; the last two are null for a key that the policy lacks. */
json_t *explain_key(const struct policy *policy, uint16_t pkey);
/* "dgx01:mlx5_0", a switch's name, or else the GUID. */
json_t *explain_port_name(const struct policy *policy, uint64_t guid);
/* What ends a port's quarantine; NULL for a status that is none. */
const char *explain_quarantine_fix(enum port_status status);
/* The isolated hosts that have one of these ports (sorted), as isolated_to_json() gives them. */
json_t *explain_isolated(const struct policy *policy, const struct guids *ports);
/*
 * An object for each switch of the inventory or the fabric, by name. The LIDs are those of `view`,
 * which may be NULL.
 */
json_t *explain_switches(const struct decisions *decisions, const struct view *view);
/* An object for each entry that is decided for the port or was seen on it. */
json_t *explain_port(const struct explainer *explainer, const struct view_port *port);

struct port_set {
	const char *name;
	const uint64_t *guids; /* sorted */
	size_t count;
};

/*
 * Whether any port of one set reaches any of the other. "reach" goes by what was seen on a
 * port where that is known, and else by what was decided for it. If `by_devices`, ports that are
 * not on the fabric reach nothing. The cost is linear in the number of keys held.
 */
json_t *explain_reach(const struct explainer *explainer, const struct port_set *from,
		      const struct port_set *to, bool by_devices);

#endif
