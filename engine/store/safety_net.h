/* SPDX-License-Identifier: BSD-2-Clause */
/* The safety net is the partition file for a subnet manager that starts without the engine. */
#ifndef IBTENANT_ENGINE_STORE_SAFETY_NET_H
#define IBTENANT_ENGINE_STORE_SAFETY_NET_H

#include "engine/core/core.h"

/* Returns 0 or -ENOMEM. */
int safety_net_create(struct engine *engine);
void safety_net_destroy(struct engine *engine);

/* Call after each round, and whenever the policy in force changes without one. */
void safety_net_note(struct engine *engine, bool ports_changed);
/* Renders it if it has changed, or `regardless`, and says whether it did. */
bool safety_net_render(struct engine *engine, bool regardless, struct buf *out);

#endif
