/* SPDX-License-Identifier: BSD-2-Clause */
/* Packets that a device has turned away, as bad-key traps and error counters tell of them. */
#ifndef IBTENANT_ENGINE_WATCH_VIOLATIONS_H
#define IBTENANT_ENGINE_WATCH_VIOLATIONS_H

#include "engine/core/feature.h"

/* The first four are in the order of traps 256 to 259. */
enum offence_kind {
	BAD_M_KEY,
	BAD_P_KEY,
	BAD_Q_KEY,
	SWITCH_P_KEY,
	CONSTRAINT_ERRORS,
	OFFENCE_KINDS
};

/* A member that is not known is 0. */
struct offence {
	enum offence_kind kind;
	uint16_t source_lid;
	uint16_t target_lid;
	uint16_t pkey;
	uint64_t node_guid; /* with `port`, whose counters rose */
	uint8_t port;
};

/* On any thread and under any lock, without the engine's. A later tick records it. */
void violations_count(struct engine *engine, struct offence offence, uint64_t count);

extern const struct feature violations_feature;

#endif
