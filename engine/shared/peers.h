/* SPDX-License-Identifier: BSD-2-Clause */
/* The managers that share the store: what we tell them, and what they say of themselves. */
#ifndef IBTENANT_ENGINE_SHARED_PEERS_H
#define IBTENANT_ENGINE_SHARED_PEERS_H

#include "engine/core/core.h"

/* Returns 0 or -ENOMEM. */
int peers_create(struct engine *engine);
void peers_destroy(struct engine *engine);

/* Ranks our subnet manager so that the one which `handover` chose wins the election. */
void peers_follow_preference(struct engine *engine);
/* Tells the others of any change in our role, and now and then that we are alive. */
void peers_announce(struct engine *engine, int64_t now);
/* Whether another manager is ready to carry out our requests. */
bool peers_have_server(const struct engine *engine);

#endif
