/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The one evaluator: a policy and a fabric give each port's keys, and the line behind each key.
 * Decisions are immutable and reference-counted atomically, and keep their policy and fabric alive.
 */
#ifndef IBTENANT_POLICY_DECIDE_H
#define IBTENANT_POLICY_DECIDE_H

#include "lib/ib/fabric.h"
#include "policy/policy.h"

enum port_status {
	PORT_ASSIGNED,   /* in a tenant, a service, a plain partition or management */
	PORT_UNASSIGNED, /* in the inventory and nothing else, or a switch's port 0 */
	PORT_UNKNOWN,    /* an HCA that the policy does not name */
	PORT_MISPLACED,  /* not on the switch port it is pinned to */
	PORT_DUPLICATE,  /* its GUID is on the fabric twice */
	PORT_REFUSED,    /* its keys do not fit its tables, or would join tenants on this fabric */
	PORT_ISOLATED,   /* cut off by `ibtenant isolate` */
};

/* "assigned", "unassigned", "unknown", "misplaced", "duplicate", "refused" or "isolated". */
const char *port_status_name(enum port_status status);

static inline bool port_is_quarantined(enum port_status status)
{
	return status >= PORT_UNKNOWN;
}

/* Quarantined, and left out even by ALL and the other keywords, which take in unknown HCAs. */
static inline bool port_is_excluded(enum port_status status)
{
	return status > PORT_UNKNOWN;
}

/* The keyword that takes in the ports of this kind of node, and no others. */
static inline enum keyword keyword_of_type(enum node_type type)
{
	if (type == NODE_SWITCH)
		return KEYWORD_ALL_SWITCHES;
	return type == NODE_ROUTER ? KEYWORD_ALL_ROUTERS : KEYWORD_ALL_CAS;
}

/* Why a port holds a key. The place is NOWHERE for what is built in. */
struct rule {
	const struct partition *partition;
	struct place place;
	bool by_keyword; /* the port is taken in by ALL, SELF or the like, and not by name */
};

struct decision {
	uint64_t guid;                     /* first, for compare_guids() */
	const struct inventory_port *port; /* NULL if the policy does not name it */
	const struct fabric_port *seen;    /* NULL if absent from the fabric */
	const struct partition *tenant;    /* NULL if in none, or quarantined */
	enum port_status status;
	struct pkeys pkeys;       /* index 0 first, then by key; no empty slots; always 0x7fff */
	const struct rule *rules; /* one for each key */
};

struct decide_options {
	bool allow_both_pkeys; /* as in opensm.conf */
	/* Ports that these refuse already are only warnings, so one HCA cannot block changes. */
	const struct decisions *in_force;
};

struct decisions {
	struct policy *policy;
	struct fabric *fabric; /* NULL when decided from the inventory alone */
	/* By GUID, each once: the fabric's endports and the policy's. */
	const struct decision *ports;
	size_t count;
	bool allow_both_pkeys;
};

/*
 * Decides every port, then checks table sizes and asserts isolation, `never` and `must` on the
 * result. Errors in `diags` mean that the policy must not be accepted for this fabric. Even then
 * the decisions are safe to program, because the ports at fault are refused: a policy already in
 * force has to go on serving a fabric that changed under it. NULL only when out of memory.
 * `fabric`, `options` and `diags` may be NULL.
 */
struct decisions *decide(struct policy *policy, struct fabric *fabric,
			 const struct decide_options *options, struct diags *diags);

/*
 * Warns of what is legal but will not work as meant on this fabric. What is an error only as a
 * change from `in_force`, which may be NULL, is reported here too.
 */
void decisions_advise(const struct decisions *decisions, const struct decisions *in_force,
		      struct diags *diags);

/* Both accept NULL. */
struct decisions *decisions_ref(struct decisions *decisions);
void decisions_unref(struct decisions *decisions);

const struct decision *decisions_find(const struct decisions *decisions, uint64_t guid);
/* policy_isolation() for a port where it was seen. Its status may name another fault. */
const struct isolated_host *decision_isolation(const struct policy *policy,
					       const struct decision *decision);

/* Appends the inventory's name for a switch, or its GUID. */
void switch_name(const struct policy *policy, const struct fabric_node *node, struct buf *out);
/* Appends where a port is cabled: "leaf01/7", or "0x.../7" for a switch with no name. */
void cabling_name(const struct policy *policy, const struct fabric_port *switch_port,
		  struct buf *out);

/* The keys that a port has or is to have, whoever decided them. */
struct holding {
	uint64_t guid; /* first, for compare_guids() */
	struct pkeys pkeys;
};

#endif
