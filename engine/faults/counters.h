/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads the error counters at both ends of each cable, and marks those on which they rise. The
 * first reading of a link only says where its counters stand.
 */
#ifndef IBTENANT_ENGINE_FAULTS_COUNTERS_H
#define IBTENANT_ENGINE_FAULTS_COUNTERS_H

#include "engine/faults/cables.h"

/* Errors add up for this long, and must then stay away as long for a cable not to be `faulty`. */
#define QUIET_MINUTES 10

/* Start from { 0 }. */
struct counter_watch {
	int64_t due;    /* monotonic: the next reading of all links */
	size_t turn;    /* how many of those have begun */
	bool new_links; /* a sweep has ended, so some may lack their first reading */
	bool pending;   /* the back end has our queries */
	bool whole;     /* the pending queries are such a reading */
};

/* Between sweeps, as master. Returns whether the cables that are `faulty` may have changed. */
bool counters_step(struct counter_watch *watch, struct cables *cables, struct engine *engine);
/* Appends what has risen at one end: "symbol errors +120, link downs +3". */
void counters_describe(const struct cable_end *end, struct buf *out);
void counters_forgive(struct cable *cable);

#endif
