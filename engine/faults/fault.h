/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A fault is one cause of trouble in the fabric. It points into no policy, so that the tenants that
 * it hits can be named anew after each lease, with no new look at the fabric.
 */
#ifndef IBTENANT_ENGINE_FAULTS_FAULT_H
#define IBTENANT_ENGINE_FAULTS_FAULT_H

#include "engine/core/alarm.h"
#include "engine/faults/cables.h"

struct fault {
	enum alarm_kind kind;
	enum onset onset;
	struct buf subject;
	struct buf message;
	struct buf fix;
	struct guids ports; /* the endports that it hits */

	/* If it lies between switches, it also hits the traffic across it: see crossing.h. */
	struct guids switches; /* that it concerns */
	struct guids sides;    /* the switches next to it, if they are known */
	uint16_t *side_of;     /* by the index of a fabric's node; may be NULL */
	bool anonymous;        /* it is one of too many, so it names no tenants */
};

struct fault_list ARRAY_OF(struct fault);

/* What a search for faults reads, and what it has found. */
struct search {
	const struct decisions *decisions;
	struct cables *cables;
	struct fault_list found; /* it has failed if anything ran out of memory */
	struct guids explained;  /* absent endports that need no alarm of their own */
};

/* Takes what the fault owns. */
void fault_add(struct search *search, struct fault *fault);
void fault_list_free(struct fault_list *list);

#endif
