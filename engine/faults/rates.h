/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether a link runs slower than it should. */
#ifndef IBTENANT_ENGINE_FAULTS_RATES_H
#define IBTENANT_ENGINE_FAULTS_RATES_H

#include "engine/faults/cables.h"

/* For a cable that is up. If it is degraded, appends "runs at ..., but ..." and returns true. */
bool rate_is_degraded(const struct cables *cables, const struct decisions *decisions,
		      const struct cable *cable, struct buf *out);

#endif
