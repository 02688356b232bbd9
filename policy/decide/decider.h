/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the steps of decide() share. Tables are first made as the policy intends them, and the
 * assertions run on those: quarantine only takes keys away, so what was apart stays apart.
 */
#ifndef IBTENANT_POLICY_DECIDE_DECIDER_H
#define IBTENANT_POLICY_DECIDE_DECIDER_H

#include "policy/decide.h"
#include "policy/holders.h"

/* Of one kind; the rest are only counted. */
#define MAX_REPORTS 20

/* Keys and their rules, kept once for all the ports that have the same. */
struct table {
	struct table *next; /* with the same hash */
	struct pkeys pkeys;
	const struct rule *rules;
	uint16_t switch_keys; /* the entries that the switch port needs */
	uint32_t visit;       /* scratch for whoever groups ports by table */
	uint32_t group;
};

struct capacities {
	uint16_t port;
	uint16_t switch_port; /* 0 where there is no table to overflow */
};

/* What the fabric says of a port, gathered in one pass over its scattered nodes. */
struct port_facts {
	struct capacities room;
	uint8_t type;  /* enum node_type; 0 for an absent port */
	uint8_t fault; /* PORT_MISPLACED, PORT_DUPLICATE or 0 */
};

struct decider {
	struct arena *arena; /* the decisions' */
	const struct policy *policy;
	const struct fabric *fabric;
	const struct decisions *decisions;
	const struct decisions *in_force;
	struct diags *diags;
	struct decision *ports;
	struct table **tables;    /* for each port */
	struct port_facts *facts; /* likewise */
	uint32_t *positions;      /* in `ports`, of each of the policy's */
	size_t count;
	uint32_t visit; /* the last number that tables were marked with */
	uint64_t sm_guid;
	bool no_memory;
};

/* Decisions with no ports yet, and the arena that they own. NULL when out of memory. */
struct decisions *decisions_new(struct policy *policy, struct fabric *fabric, struct arena **arena);

/* Gives each port the table that the policy intends. */
void build_tables(struct decider *decider);
/* Leaves a port with the default key alone. */
void quarantine(struct decider *decider, size_t index, enum port_status status);
/* Whether the decisions in force refuse this port too. */
bool refused_already(const struct decider *decider, uint64_t guid);

/* Adds a port's keys. Each holder's port is its decision, and its cause is its struct rule. */
void index_decision(struct key_index *index, const struct decision *port, const void *party);
/* "dgx01:mlx5_0", and the line that gives it the key, for a holder that index_decision() added. */
struct short_name holder_name(const struct policy *policy, const struct holder *holder);
struct short_name holder_place(const struct holder *holder);

/* The keyword by which an unknown HCA or router would reach a holder of this key, or NULL. */
const struct keyword_member *find_open_door(const struct partition *partition, bool full);

/* These report what fails, and refuse the ports at fault. */
void assert_isolation(struct decider *decider);
void assert_nevers(struct decider *decider);
/* `finally` tells that quarantine is done: what fails only then is a warning. */
void assert_musts(struct decider *decider, bool finally);

/* Reports members of plain partitions that their tenants have left behind. `before` may be NULL. */
void check_stale_members(const struct policy *policy, const struct policy *before,
			 struct diags *diags);

static inline size_t partition_index(const struct policy *policy, const struct rule *rule)
{
	return (size_t)(rule->partition - policy->partitions);
}

#endif
