/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The cables that this master has seen. One that goes down is remembered until it is back, one of
 * its ends has another cable, or it is retired. Nothing of this outlives the process.
 */
#ifndef IBTENANT_ENGINE_FAULTS_CABLES_H
#define IBTENANT_ENGINE_FAULTS_CABLES_H

#include "engine/core/core.h"

struct cable_end {
	uint64_t node_guid;
	uint8_t number;

	/* For engine/faults/counters.c. */
	bool read;      /* `last` is a reading to compare the next with */
	bool retrained; /* since that reading, which makes errors that mean nothing */
	bool asked;     /* an answer is on its way, and the link has not changed meanwhile */
	uint8_t misses; /* queries in a row that it has not answered */
	uint16_t last[ERROR_COUNTERS];
	uint16_t risen[ERROR_COUNTERS]; /* since the cable's `first_error` */
};

struct cable {
	/* The first is a switch port; of two, the one with the lower GUID and number. */
	struct cable_end ends[2];
	uint64_t endport; /* the second end's port GUID, or 0 if that is a switch too */

	bool up;
	bool was_up;   /* at the sweep before */
	bool retiring; /* its switch has left the inventory, so it will not be missed */

	struct link_end modes[2]; /* when it was last up */
	struct link_rate best;    /* that it has run at */
	uint32_t accepted_mbps;   /* an operator has said that this rate is right, or 0 */

	int64_t first_error; /* monotonic; 0 if no counter has risen of late */
	int64_t last_error;
	bool faulty; /* they have risen enough for an alarm */
};

/* By their first ends. */
struct cables ARRAY_OF(struct cable);

static inline struct link_rate cable_rate(const struct cable *cable)
{
	return link_running_rate(cable->modes);
}

/* Brings them in line with the fabric of engine->decisions. False, and unchanged, if no memory. */
bool cables_follow(struct cables *cables, struct engine *engine);
/* Retires the cables of each switch that is in the first inventory and not in the second. */
void cables_retire(struct cables *cables, const struct policy *before, const struct policy *after);

/* NULL if none has this first end. */
struct cable *cables_find(const struct cables *cables, uint64_t switch_guid, uint8_t number);
/* The cable on a port of the fabric, at either end; or NULL. */
struct cable *cable_on(const struct cables *cables, const struct fabric_port *port);
/* One end's port on the fabric, or NULL. */
const struct fabric_port *cable_port(const struct fabric *fabric, const struct cable_end *end);
/* Whether the host has a port on the fabric. */
bool host_is_up(const struct fabric *fabric, const struct host *host);

#endif
