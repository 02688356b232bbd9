/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The keys of ports that are out of our reach while their links may still be Active, as behind a
 * leaf that has lost its uplinks. Such a port has confirmed no revocation, so the gate waits for it
 * until it is back, its link is seen down, or an operator waives it.
 */
#ifndef IBTENANT_ENGINE_PORTS_LINGERING_H
#define IBTENANT_ENGINE_PORTS_LINGERING_H

#include "engine/core/core.h"

struct lingering {
	struct lingering_key *keys;
	size_t count;
};

/* Valid until a key is noted or dropped. */
struct lingering lingering_all(const struct engine *engine);
struct lingering lingering_of(const struct engine *engine, uint64_t guid);

/* Whether a port is running with just the keys that we left it with, earlier in this run. */
bool lingering_is_as_left(const struct engine *engine, uint64_t guid, struct pkeys running);

/* For a port that the subnet manager has lost. Nothing is noted if its link is known to be down. */
void lingering_note_lost_port(struct engine *engine, const struct tracked_port *port);
/* Call before the tracked ports are forgotten, so that our unfinished work on them is not. */
void lingering_note_unconfirmed_ports(struct engine *engine);
/* Adds to `notes` what would linger if a port that has keys to lose went out of reach now. */
void lingering_foresee(const struct engine *engine, const struct tracked_port *port,
		       struct port_notes *notes);
/*
 * For a first sweep: a port behind a missing switch may hold what the policy gives it, and after a
 * lapse any key at all.
 */
void lingering_note_missing_switches(struct engine *engine);
/* Call when `next` is about to replace the policy in force. */
void lingering_note_policy(struct engine *engine, const struct policy *next);

/* In a round, once the ports in it are examined: drops those that are back, and sets `owed`. */
void lingering_review(struct engine *engine, const struct decisions *before);
/* After a sweep: drops the keys of links that have gone down. */
void lingering_drop_dead_links(struct engine *engine);
void lingering_forget(struct engine *engine);

void lingering_review_alarms(struct engine *engine);
/* Whether the port owes a revocation, and how many do. */
bool lingering_is_owing(const struct engine *engine, uint64_t guid);
size_t lingering_owing_ports(const struct engine *engine);

#endif
