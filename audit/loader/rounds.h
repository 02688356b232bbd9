/* SPDX-License-Identifier: BSD-2-Clause */
/* Groups records into rounds. */
#ifndef IBTENANT_AUDIT_LOADER_ROUNDS_H
#define IBTENANT_AUDIT_LOADER_ROUNDS_H

#include "audit/loader/loader.h"

/* Ends the round under way if `event` cannot belong to it. Call it before taking the event. */
void round_consider(struct loader *loader, const struct history_event *event);
/* Makes `event` part of the round under way, or begins one with it. */
void round_join(struct loader *loader, const struct history_event *event);
void round_end(struct loader *loader);

#endif
