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
 * For notes that another master may start from: adds each port that is not confirmed, with the keys
 * that it has yet to lose. Returns false when out of memory.
 */
bool changing_add_unconfirmed(const struct engine *engine, struct port_notes *notes);
/* The same for each port that a hold of ours has left with no key, in notes that lack that hold. */
bool changing_add_emptied(const struct engine *engine, struct port_notes *notes);

#endif
