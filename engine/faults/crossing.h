/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whose traffic crosses a fault between switches. The routes that led over a dead switch are gone,
 * so this goes by the cabling: each switch belongs to the nearest of the fault's sides, and a
 * partition is hit if it has ports on two sides. With no known sides, each switch is one.
 */
#ifndef IBTENANT_ENGINE_FAULTS_CROSSING_H
#define IBTENANT_ENGINE_FAULTS_CROSSING_H

#include "engine/faults/fault.h"
#include "engine/ports/hit.h"

/* The switches that each partition's ports and services are on. Start from { 0 }. */
struct spread {
	struct ARRAY_OF(uint32_t) nodes; /* their indexes, partition after partition */
	struct ARRAY_OF(size_t) ends;    /* of each partition's run; empty until first needed */
};

/* Fills in `side_of`, for as many faults as is quick. The rest become `anonymous`. */
void crossing_find_sides(struct fault_list *faults, const struct fabric *fabric);
/* `decisions` has the fabric for which the sides were found. */
void hit_by_crossing(const struct decisions *decisions, const struct fault *fault,
		     struct spread *spread, struct names *hit);
void spread_free(struct spread *spread);

#endif
