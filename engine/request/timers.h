/* SPDX-License-Identifier: BSD-2-Clause */
/* The changes that the engine makes by itself when their time has come. */
#ifndef IBTENANT_ENGINE_REQUEST_TIMERS_H
#define IBTENANT_ENGINE_REQUEST_TIMERS_H

#include "engine/core/core.h"

/* Each does nothing unless a round may start. */
void roll_back_if_overdue(struct engine *engine);
void end_expired_leases(struct engine *engine);

#endif
