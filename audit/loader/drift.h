/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes drift back into a port's stints. */
#ifndef IBTENANT_AUDIT_LOADER_DRIFT_H
#define IBTENANT_AUDIT_LOADER_DRIFT_H

#include "audit/loader/loader.h"

/* Takes a record of drift, which is no part of a round. */
void drift_take(struct loader *loader, const struct history_event *event);

#endif
