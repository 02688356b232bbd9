/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of a plan that says which ports change their keys or their tenant. */
#ifndef IBTENANT_POLICY_PLAN_PORTS_H
#define IBTENANT_POLICY_PLAN_PORTS_H

#include "policy/plan/reach.h"

/* A port of the inventory keeps its name and its tenant, and gets another GUID. */
enum swap_side {
	NOT_SWAPPED,
	NEW_CARD,
	OLD_CARD,
};

/* An absent port has a decision only under a policy that names it, so either may be NULL. */
struct port_change {
	const struct decision *before;
	const struct decision *after;
	const char *tenant_before;
	const char *tenant_after;
	struct pkeys old;
	struct pkeys new;
	enum swap_side swap;
};

/* Set the sides and zero the rest. It borrows from the sides. */
struct port_changes {
	struct plan_side before;
	struct plan_side after;
	struct ARRAY_OF(struct port_change) list; /* by GUID */
	struct buf identity; /* the changes, in a form that is the same whichever hosts are up */
};

void port_changes_find(struct port_changes *changes);
void port_changes_free(struct port_changes *changes);

/* The rest return NULL when out of memory. */

/*
 * [{guid, name, at, present, tenant_before, tenant_after, status_before, status_after, before,
 *   after, gained, lost}]
 */
json_t *port_changes_to_json(const struct port_changes *changes);
/*
 * The ports that change alike, together. `hosts` has a host's name if all of its ports do.
 *
 *   [{tenant_before, tenant_after, hosts, ports, gained, lost: [{pkey, partition}], index0,
 *     cards}]
 */
json_t *port_changes_summary(const struct port_changes *changes);
/* An array of sentences. */
json_t *port_changes_warnings(const struct port_changes *changes);

#endif
