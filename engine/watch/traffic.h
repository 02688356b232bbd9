/* SPDX-License-Identifier: BSD-2-Clause */
/* How much each tenant sends and receives. */
#ifndef IBTENANT_ENGINE_WATCH_TRAFFIC_H
#define IBTENANT_ENGINE_WATCH_TRAFFIC_H

#include "engine/core/feature.h"

/* What a port's data counters have gained since their last reading, in their own units. */
struct counter_reading {
	uint64_t node_guid;
	uint8_t port;
	uint64_t sent;
	uint64_t received;
};

/* On any thread and under any lock, without the engine's. A later tick accounts for it. */
void traffic_count(struct engine *engine, struct counter_reading reading);

extern const struct feature traffic_feature;

#endif
