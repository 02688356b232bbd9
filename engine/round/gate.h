/* SPDX-License-Identifier: BSD-2-Clause */
/* Which of its decided keys a port may have now. Every grant passes through here. */
#ifndef IBTENANT_ENGINE_ROUND_GATE_H
#define IBTENANT_ENGINE_ROUND_GATE_H

#include "engine/core/core.h"

enum gate_position {
	GATE_OPEN,
	GATE_NOT_COMMITTED,   /* only what the last policy in the shared store gives too */
	GATE_NOT_ON_RECORD,   /* no new grants; earlier ones are still written */
	GATE_NOT_SOLE_MASTER, /* a port keeps only what it holds, as the other may have revoked */
	GATE_NO_EPOCH,        /* the same, for every port that can have an owner */
};

/* Call before and after the revocation. The second sets job->stuck; `before` may be NULL. */
void gate_note_exposure(struct job *job);
void gate_note_revocation(struct job *job, const struct decisions *before);

/*
 * Sets each job's port->authorised. A port keeps what it has and is still to have. It gains a key
 * only if the gate is open, its policing is confirmed, no port of its host owes a revocation, and
 * no former holder is in the way. If it waits for another port, port->waits_for names that.
 *
 * - A key that has passed to a new owner waits for every former holder.
 * - A key that stays with its owner waits only for a holder that its switch does not stop, and then
 *   only for new members. A member that reboots gets it back, or one HCA could lock a tenant out.
 * - A link that is not Active yet waits in the same way for the keys that its tables still hold.
 * - A stuck port whose edge port has never been read may hold any key, so no key gets a new member.
 * - A port that is out of reach and only pinned elsewhere holds up its own host, and nobody else.
 * - A held port with a key that the policy does not give it keeps new members from that key. One
 *   with a tenant's also keeps its host's other ports from new keys.
 * - The default key waits only for the port's own host, as management is meant to reach everyone.
 */
void gate_authorise(struct engine *engine, struct job *const *jobs, size_t count,
		    enum gate_position position);

#endif
