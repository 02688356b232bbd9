/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Takes over what other masters have committed. A standby does so at once. A master does so in a
 * sweep, and then goes on as if it had been restarted with the head for its state: it puts no port
 * in doubt unless a device contradicts that head, and grants nothing until its claim has shown that
 * the head was the latest.
 *
 * All of these may be called without a shared store.
 */
#ifndef IBTENANT_ENGINE_SHARED_FOLLOW_H
#define IBTENANT_ENGINE_SHARED_FOLLOW_H

#include "engine/core/core.h"
#include "policy/merge.h"

/* For a standby. It leaves a state with unshared edits alone, until the master has merged them. */
void follow_as_standby(struct engine *engine);
/* First in a sweep. It merges our own unshared edits. */
void follow_in_sweep(struct engine *engine);

/* What the sweep has found: another manager that has been master, or 0, and whether it still is. */
void follow_note_other_master(struct engine *engine, uint64_t guid, bool contested);
/* Ends the lapse at hand, if the store accounts for it. */
void follow_excuse_lapse(struct engine *engine);
/* Whether leases and the timer are the store's to keep, even while the ports are in doubt. */
bool follow_keeps_past(const struct engine *engine);

/* False if we have no unshared edits. The bundles are borrowed from the state. */
bool follow_unshared_edits(const struct engine *engine, struct unshared_edits *edits);
/* The policy without them, on the fabric of this sweep. NULL if there are none, or no memory. */
struct decisions *follow_agreed_decisions(const struct engine *engine);
/*
 * Puts in force what can be kept of the edits of the manager on port `from`, and raises an alarm
 * for the rest. Returns how many were dropped, or -ENOMEM with nothing changed.
 */
int follow_merge(struct engine *engine, struct unshared_edits edits, uint64_t from,
		 struct fabric *fabric);

#endif
