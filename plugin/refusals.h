/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Records the requests that were refused for want of a right, at a rate that cannot fill the disk.
 * In each minute, a user's first refusal of a kind is recorded at once and its repeats are counted.
 * Start from { 0 }. Needs the plugin's lock.
 */
#ifndef IBTENANT_PLUGIN_REFUSALS_H
#define IBTENANT_PLUGIN_REFUSALS_H

#include "audit/record.h"

#define REFUSALS_TOLD_APART 32

struct refusals {
	struct refusal {
		struct control_peer peer;
		const char *command;
		uint64_t repeats;
	} seen[REFUSALS_TOLD_APART];
	size_t count;
	uint64_t others; /* that found no room in `seen` */
	int64_t until;   /* monotonic */
};

/* `command` is a name in the table of requests, or NULL for a caller who was not heard at all. */
void refusals_note(struct refusals *refusals, struct log *log, const struct control_peer *peer,
		   const char *command);
/* Records the counts once their minute has ended. */
void refusals_tick(struct refusals *refusals, struct log *log, int64_t now);
void refusals_flush(struct refusals *refusals, struct log *log);

#endif
