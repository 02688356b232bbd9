/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The state of a load. Only this folder uses it.
 *
 * load.c walks the logs and hands each record on. rounds.c groups records into rounds, and at the
 * end of one has tenants.c follow the policy and ports.c begin new stints. The other files serve
 * these.
 */
#ifndef IBTENANT_AUDIT_LOADER_LOADER_H
#define IBTENANT_AUDIT_LOADER_LOADER_H

#include "audit/past/past.h"

/* A port as the records so far have it. The end of a round makes that its stint. */
struct followed_port {
	uint64_t guid; /* the key in its pool */
	const struct label *label;
	struct port_state state; /* without the party */
	const char *tenant;
	uint32_t stint;  /* its latest */
	int64_t read_at; /* when its table was last read; 0 if not known */
	bool known;      /* it is on the fabric or in the inventory */
	bool in_round;
	bool awaited;  /* it has a decision, and no outcome yet */
	bool answered; /* it has an outcome in this round */
	bool missed;   /* the master has started anew, and has not named it yet */
};

/* The records that take effect together. */
struct round {
	uint32_t change; /* 0 when none is under way */
	struct ARRAY_OF(struct followed_port *) ports;
	size_t awaited;
	bool read;    /* a table has been read in it */
	bool decided; /* it has more than a policy */
	bool snapshot;
	bool by_plugin; /* its policy was accepted while the writer ran */
	bool accepted;  /* the followed master accepted a policy in it */
};

struct log_state {
	bool running;
	int64_t last_time;
	const char *reader;  /* the actor of the run of `verify` that is under way */
	int64_t policy_time; /* when it last accepted a policy */
};

struct loader {
	struct past *past;
	struct history *history;
	struct log_state *logs;
	size_t log;              /* the log that is followed, which is the last master's */
	struct replay *replay;   /* of that log */
	const struct view *view; /* of that replay, which has a new one after each snapshot */
	int64_t now;

	struct round round;
	struct pool port_pool;
	struct ARRAY_OF(struct followed_port *) ports;
	size_t absent; /* how many were off the fabric after the last round */
	bool any_missed;
	bool ask_policy;        /* only the policy can tell what a port that has left now is */
	int64_t last_read_back; /* when the last reading of every port began */
	struct spans repeats;   /* the times that came twice, as the clock was set back */
	size_t judged_gaps;     /* those before this one have had a reading since they ended */

	struct bundle *bundle;      /* as of the last round */
	struct bundle *next_bundle; /* as of this one */
	struct policy *policy;      /* the last that was compiled */
	struct pool names;          /* of struct name_entry */
	struct pool statements;     /* of struct statement_entry */
	struct ARRAY_OF(struct party *) suspended;
};

static inline struct stint *stint_at(struct past *past, uint32_t number)
{
	return &past->stints.items[number - 1];
}

#endif
