/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A reading of every running port's PKey tables, by Gets alone and a switch at a time. A standby
 * makes it, since its subnet manager keeps no true picture of the fabric. Links that are not Active
 * carry no traffic and are not followed. Start from { 0 }.
 */
#ifndef IBTENANT_MAD_WALK_H
#define IBTENANT_MAD_WALK_H

#include "lib/base/arena.h"
#include "lib/base/array.h"
#include "lib/ib/fabric.h"
#include "lib/ib/pkey.h"
#include "mad/channel.h"

/* The tables are without the empty slots at their ends. */
struct walked_port {
	uint64_t guid;
	struct pkeys own;
	struct pkeys edge;
	bool has_edge_table;
	bool unenforced; /* its edge port could enforce, and does not */
};

struct walk {
	struct fabric *fabric; /* set by the first step, and finished by the last */
	struct ARRAY_OF(struct walked_port) ports; /* the endports that were read whole */
	size_t unread;                             /* switches and ports that were not */
	struct {
		uint64_t switch_guid; /* 0 for our own port */
		uint8_t port;
	} first_unread;

	struct arena *arena;            /* owns the tables, and `progress` */
	struct walk_progress *progress; /* private to whoever makes the steps */
	struct guids switches;          /* those found so far, sorted */
};

/* Every packet carries `m_key`. Returns 1 while there is more to do, 0 at the end, or -ENOMEM. */
int walk_step(struct walk *walk, struct smp_channel *channel, uint64_t m_key);

/* Leaves it ready to start again. */
static inline void walk_free(struct walk *walk)
{
	fabric_unref(walk->fabric);
	arena_free(walk->arena);
	array_free(&walk->ports);
	array_free(&walk->switches);
	*walk = (struct walk){ 0 };
}

#endif
