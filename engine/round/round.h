/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A round brings the devices in line with engine->decisions. It is the only way that PKeys change.
 *
 *   round_start()     record the decisions
 *   ROUND_REVOKING    the back end takes keys away, and reads back
 *   ROUND_SAVING      the store makes the records and the state durable, and any shared
 *                     store commits the state
 *                     the gate (gate.h) decides which keys each port may gain
 *   ROUND_GRANTING    the back end writes those, and reads back
 *   ROUND_RECORDING   the store makes the outcomes durable
 *   ROUND_DONE
 *
 * Each of the four steps may wait for the back end or the store. The round then stays open, and
 * questions are answered meanwhile. Only one round is open at a time.
 *
 * Ports that are not confirmed at its end are tried again by rounds_tick(). In a sweep, such a
 * port's new link is withheld, if the back end can do that.
 */
#ifndef IBTENANT_ENGINE_ROUND_ROUND_H
#define IBTENANT_ENGINE_ROUND_ROUND_H

#include "engine/core/core.h"

/* Returns 0 or -ENOMEM. */
int rounds_create(struct engine *engine);
void rounds_destroy(struct engine *engine);
/* At shutdown: saves what the timers have not got to yet, and that we stopped in good order. */
void rounds_save_last(struct engine *engine);
/* Forgets all ports, after a lapse. Only in a sweep, which then tracks them anew. */
void rounds_forget(struct engine *engine);

/*
 * Only as master, with no round open. Errors in `diags`, which may be NULL, are about the round as
 * a whole, since ports carry their own problem. It and the origin's reason must outlast the round.
 */
void round_start(struct engine *engine, const struct origin *origin, struct diags *diags);
/* Goes on with an open round, as far as it can without waiting. */
void round_resume(struct engine *engine);
/* The same, once the back end's pending program() has ended. */
void round_programmed(struct engine *engine, enum program_result result);

/* Whether ports or features wait for a round that follows this write to the shared store. */
bool rounds_owe_grants(const struct engine *engine, uint64_t write);
/* Runs that round, once the write is committed. */
void rounds_follow_commit(struct engine *engine);
void rounds_tick(struct engine *engine, int64_t now);

#endif
