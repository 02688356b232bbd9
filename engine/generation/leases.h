/* SPDX-License-Identifier: BSD-2-Clause */
/* Leases: temporary tenants, each with a key from the pool. */
#ifndef IBTENANT_ENGINE_GENERATION_LEASES_H
#define IBTENANT_ENGINE_GENERATION_LEASES_H

#include "engine/generation/source.h"

extern const struct source_kind lease_source;

typedef bool lease_test(const void *context, const struct partition *lease);

void leases_list_expired(const struct engine *engine, struct tenants *out);
/* After a lapse: ends each lease that fails `stays`, with no round. False when out of memory. */
bool leases_end_unless(struct engine *engine, lease_test *stays, const void *context,
		       const struct origin *origin);
/* Moves to a place in the pool of keys that depends on our port, away from another manager's. */
void leases_start_elsewhere(struct engine *engine);

#endif
