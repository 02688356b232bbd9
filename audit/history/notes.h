/* SPDX-License-Identifier: BSD-2-Clause */
/* The few records of a log that tell who held the shared store, and when its manager heard of it.
 */
#ifndef IBTENANT_AUDIT_HISTORY_NOTES_H
#define IBTENANT_AUDIT_HISTORY_NOTES_H

#include "audit/epoch.h"
#include "lib/base/array.h"

struct note {
	enum {
		NOTE_EPOCH,
		NOTE_RESTATED, /* by a snapshot, which does not tell when the epoch began */
		NOTE_FOLLOWED,
		NOTE_READ,   /* it has read devices */
		NOTE_RISING, /* the role is on its way to master */
		NOTE_MASTER,
		NOTE_STANDBY,
	} kind;
	int64_t time;
	int64_t made;       /* of NOTE_FOLLOWED */
	struct epoch epoch; /* the manager's, once it had written this */
};

struct notes ARRAY_OF(struct note);

/*
 * Appends them by time, from the files in which the epoch changed. It checks nothing, and leaves
 * out what it cannot read.
 */
void notes_read(struct notes *notes, const char *state_dir);

#endif
