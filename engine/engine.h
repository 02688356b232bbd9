/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The engine keeps a fabric in line with a policy. This is all that a back end tells it, and
 * engine/core/backend.h is what it asks in return. It has no thread and no lock, so only one of
 * these may run at a time. A heavy sweep goes:
 *
 *   engine_sweep_ended()       whatever came before is over
 *   engine_discovery_began()
 *   engine_fabric_found()      a round starts; new links should go Active only after it
 *   engine_routed()
 *   engine_fabric_settled()
 *
 * A sweep may break off at any point. Between sweeps, and during them, call engine_work().
 * Violations and counters come in through engine/watch/.
 */
#ifndef IBTENANT_ENGINE_ENGINE_H
#define IBTENANT_ENGINE_ENGINE_H

#include "engine/core/core.h"

#define ENGINE_TICK (100 * MILLISECOND)

/*
 * Opens the store, and puts the stored policy in force. `bad_options` is from options_parse().
 * Both return 0 or -errno. Call engine_close() whatever they return.
 */
int engine_open(struct engine *engine, const struct diags *bad_options);
/* Starts the back end and the features. */
int engine_start(struct engine *engine);
/* Answers the requests that wait, and saves. The store stays the caller's. */
void engine_close(struct engine *engine);

/* `body` is borrowed. The reply goes to engine->clients, now or later. */
void engine_submit(struct engine *engine, uint64_t ticket, const struct control_peer *principal,
		   json_t *body);
/* Does a step of each kind of work. Call again at once if it returns true, else within a tick. */
bool engine_work(struct engine *engine);
/* The back end's pending program() has ended. */
void engine_programmed(struct engine *engine, enum program_result result);

/* Also for when the subnet manager's state has changed. */
void engine_sweep_ended(struct engine *engine);
void engine_discovery_began(struct engine *engine);
/* Not while a round is open, which even the call before may leave it: engine_round_is_open(). */
void engine_fabric_found(struct engine *engine);
/* Also for a reroute between sweeps. */
void engine_routed(struct engine *engine);
/* The new links are Active. `clean` says that every write of the sweep succeeded. */
void engine_fabric_settled(struct engine *engine, bool clean);

#endif
