/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Records the requests that were turned down, at a rate that cannot fill the disk. In each minute,
 * a user's first refusal of a kind is recorded at once and its repeats are counted.
 * Start from { 0 }.
 */
#ifndef IBTENANT_ENGINE_REQUEST_REFUSALS_H
#define IBTENANT_ENGINE_REQUEST_REFUSALS_H

#include "lib/control/control.h"
#include "lib/log/log.h"

#define REFUSALS_TOLD_APART 32
/* Past this many kinds, only a new command makes a new one, so that others still find room. */
#define REFUSALS_OF_ONE_USER 8
#define REFUSAL_TEXT_SIZE 512

struct refusal {
	struct control_peer peer;
	const char *command;
	/* Both are cut to fit, and "" where they are not known. */
	char problem[REFUSAL_TEXT_SIZE];
	char reason[REFUSAL_TEXT_SIZE];
	uint64_t repeats;
	bool mixed; /* some of the repeats had another problem or reason */
};

struct refusals {
	struct refusal seen[REFUSALS_TOLD_APART];
	size_t count;
	uint64_t others; /* that found no room in `seen` */
	int64_t until;   /* monotonic */
};

/*
 * `command` is a name in the table of requests, or NULL for a caller who was not heard at all.
 * `reason` is the caller's, and may be NULL.
 */
void refusals_note(struct refusals *refusals, struct log *log, int64_t now,
		   const struct control_peer *peer, const char *command, const char *problem,
		   const char *reason);
/* Records the counts once their minute has ended. */
void refusals_tick(struct refusals *refusals, struct log *log, int64_t now);
void refusals_flush(struct refusals *refusals, struct log *log);

#endif
