/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the audit log says of ports that are not on the fabric. A change to such a port is recorded
 * when it is decided, as only then is it known who asked for it.
 */
#ifndef IBTENANT_ENGINE_PORTS_ABSENT_H
#define IBTENANT_ENGINE_PORTS_ABSENT_H

#include "engine/core/core.h"

int absent_create(struct engine *engine);
void absent_destroy(struct engine *engine);

/* Call before a new policy replaces engine->decisions. */
void absent_note_change(struct engine *engine);
/* In each round: a decision for each absent port whose tenant or keys the round changes. */
void absent_record_changes(struct engine *engine, const struct origin *origin);

/* Remembers the tenant of a port that leaves the fabric. `tenant` may be NULL. */
void absent_note_departure(struct engine *engine, uint64_t guid, const char *tenant);
/* That tenant, or NULL if it is not known. Valid until the port is forgotten. */
const char *absent_last_tenant(const struct engine *engine, uint64_t guid);
void absent_forget_port(struct engine *engine, uint64_t guid);
/* After a lapse, as another manager may have seen the ports since. */
void absent_forget_all(struct engine *engine);

#endif
