/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Judges a choice of roots by the routes that it allows. Under ftree and updn a route goes towards
 * the roots and then away from them, so a switch that lies beyond the leaves carries nothing.
 */
#ifndef IBTENANT_POLICY_ROUTING_ROOTS_H
#define IBTENANT_POLICY_ROUTING_ROOTS_H

#include "policy/routing/graph.h"

struct root_use {
	/* How many links can lie on a shortest route between two leaves. */
	uint32_t links;
	/* Two leaves with no root in common, and so no route; NO_INDEX if there are none. */
	uint32_t apart[2];
};

/* Whether an engine takes this ranking of the switches. */
typedef bool roots_test(void *context, const uint32_t *rank);

/* Sets rank 0 for the policy's roots and NO_INDEX for the rest. False if none is on the fabric. */
bool roots_of_policy(const struct graph *graph, const struct policy *policy, uint32_t *rank);

/* graph_find_levels(), but a switch with few hosts counts as a leaf too. Returns likewise. */
int roots_find_levels(struct graph *graph);

/*
 * Finds the level of the tree that gives the most links as roots, among those that join all leaves
 * and pass `test`, which may be NULL. Appends 'roots = {...}' to `out` and returns 0, or else
 * -ENOENT or -ENOMEM. Call roots_find_levels() first.
 */
int roots_suggest(struct graph *graph, const struct policy *policy, roots_test *test, void *context,
		  struct root_use *use, struct buf *out);

/* Warns if `rank`, each switch's hops from the roots, parts two leaves or leaves links idle. */
void roots_check(struct graph *graph, const struct policy *policy, const char *engine,
		 const uint32_t *rank, roots_test *test, void *context, struct diags *diags);

/* The same for the policy's roots under updn, which takes any. */
void roots_check_updn(const struct decisions *decisions, struct diags *diags);

#endif
