/* SPDX-License-Identifier: BSD-2-Clause */
/* The keys that a freshly started OpenSM gives each port from the old configuration. */
#ifndef IBTENANT_CLI_IMPORT_OUTCOME_H
#define IBTENANT_CLI_IMPORT_OUTCOME_H

#include "cli/import/old.h"
#include "lib/ib/fabric.h"
#include "policy/holders.h"

/* A port's place in one partition. */
struct old_member {
	uint32_t line; /* of the mention that won; 0 for what OpenSM does unasked */
	uint16_t pkey;
	enum membership membership;
	bool named; /* by GUID, in any mention */
};

struct old_port {
	uint64_t guid;                        /* first, for compare_guids() */
	const struct fabric_port *seen;       /* NULL with no topology, or absent from it */
	const struct old_member *memberships; /* by key, so the default partition is last */
	size_t membership_count;
	enum node_type type; /* a port that was not seen is taken for an HCA's */
	uint32_t index0_line;
	uint16_t index0;      /* PKEY_DEFAULT unless another key asks for it */
	uint16_t lost_index0; /* a key that asked too, and lost; 0 if none */
	bool default_asked;   /* indx0 on "both" of the default key puts 0x7fff before 0xffff */
	bool is_sm;
};

/* A switch's own port holds few keys. If the file gives it more, we take them back in steps. */
enum narrowing {
	NARROW_NOTHING,
	NARROW_ALL,      /* outside the default partition, ALL takes in no switch */
	NARROW_SWITCHES, /* nor does ALL_SWITCHES */
};

struct outcome {
	const struct old_config *old; /* in whose arena it lives */
	const struct fabric *fabric;  /* may be NULL */
	uint64_t sm_guid;             /* 0 if not known */
	struct old_port *ports;       /* by GUID: those that are named, and the fabric's */
	size_t count;
	/* By keyword, but for ALL: what a port of that kind gets if nothing names it. */
	struct old_port others[KEYWORD_SELF + 1];
	enum narrowing narrowing;
	size_t switch_keys;       /* how many the file gives a switch, before any narrowing */
	struct key_index holders; /* with lists by GUID: see holder_port() and holder_member() */
};

/* Sorts `old`'s mentions. `old` and `fabric` must outlive the result. NULL after an error. */
struct outcome *outcome_new(struct old_config *old, const struct fabric *fabric, uint64_t sm_guid,
			    struct diags *diags);
void outcome_free(struct outcome *outcome);

/* Whether a policy must say index0 for this port in this partition. */
static inline bool old_port_asks_index0(const struct old_port *port, uint16_t pkey)
{
	return pkey == PKEY_DEFAULT ? port->default_asked : port->index0 == pkey;
}

static inline bool member_is_full(const struct old_member *member)
{
	return member && member->membership >= MEMBER_FULL;
}

/* NULL if the port is no member. */
const struct old_member *old_port_member(const struct old_port *port, uint16_t pkey);
/* The entry of `others` that this port would be like if nothing named it. */
const struct old_port *outcome_other(const struct outcome *outcome, const struct old_port *port);
/* Whether ports that nothing names are members too. */
bool outcome_has_keyword(const struct outcome *outcome, uint16_t pkey);

static inline const struct key_holders *outcome_holders(const struct outcome *outcome,
							uint16_t pkey)
{
	return key_index_find(&outcome->holders, pkey);
}

static inline const struct old_port *holder_port(const struct holder *holder)
{
	return holder->port;
}

static inline const struct old_member *holder_member(const struct holder *holder)
{
	return holder->cause;
}

#endif
