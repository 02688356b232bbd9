/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the list of ports in line with the fabric. */
#ifndef IBTENANT_ENGINE_PORTS_TRACK_H
#define IBTENANT_ENGINE_PORTS_TRACK_H

#include "engine/core/core.h"

/* For the fabric of `decisions`. Records the ports that left. 0, or -ENOMEM with no change. */
int ports_track(struct engine *engine, const struct decisions *decisions);

#endif
