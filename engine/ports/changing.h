/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The running ports that we have begun to change and not confirmed. They are stored, since after a
 * crash their tables differ from the policy with no lapse to blame.
 */
#ifndef IBTENANT_ENGINE_PORTS_CHANGING_H
#define IBTENANT_ENGINE_PORTS_CHANGING_H

#include "engine/core/core.h"

/* In a round, before it saves the state. */
void changing_note(struct engine *engine, struct job *const *jobs, size_t count);
/* Not part of the round, where it would cost every change a second save. */
void changing_drop_confirmed(struct engine *engine);
bool changing_includes(const struct engine *engine, uint64_t guid);

/*
 * For notes that a later run starts from, which may find these ports out of reach: adds the keys
 * that they have yet to lose, as lingering. All of these return false when out of memory.
 */
bool changing_add_old_keys(const struct engine *engine, struct port_notes *notes);
/* The same for another master, and also lists each port that is not confirmed. */
bool changing_add_unconfirmed(const struct engine *engine, struct port_notes *notes);
/* The same for each port that a hold of ours has left with no key, in notes that lack that hold. */
bool changing_add_emptied(const struct engine *engine, struct port_notes *notes);

#endif
