/* SPDX-License-Identifier: BSD-2-Clause */
/* Brings our view (view.h) up to date with what the shared store has said. */
#ifndef IBTENANT_ENGINE_SHARED_LISTEN_H
#define IBTENANT_ENGINE_SHARED_LISTEN_H

#include "engine/core/core.h"

/*
 * Waits for up to `patience` for the first event, and ends by beginning any write that is due. It
 * does nothing without a shared store.
 */
void listen_to_store(struct engine *engine, int64_t patience);

#endif
