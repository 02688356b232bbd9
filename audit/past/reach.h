/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Who reached whom in a past, on which key and when. Ports are summed up by party and key first, so
 * the cost follows the stints and the links found, and never the pairs of ports.
 */
#ifndef IBTENANT_AUDIT_PAST_REACH_H
#define IBTENANT_AUDIT_PAST_REACH_H

#include "audit/past/past.h"

enum side {
	SIDE_NEAR = 1,
	SIDE_FAR = 2,
};

/* The ports of one party, on the same sides of a question, that had one key. */
struct holder {
	const struct party *party;
	uint64_t guid; /* of the one port that it stands for, or 0 */
	uint32_t sides;
	uint32_t pkey;
	/* The members above are the key in its pool. */
	struct span extent;
	struct spans any[BASIS_COUNT];
	struct spans full[BASIS_COUNT];
	struct ARRAY_OF(uint32_t) stints; /* as past_stint() takes them */
};

/* Two holders that reached each other. The sets are tidy, and not cut to the period. */
struct link {
	const struct past *past;
	const struct holder *near;
	const struct holder *far;
	uint16_t pkey;
	struct spans spans[BASIS_COUNT];
	/* The rest is empty unless one of them is a tenant. */
	struct spans bridged; /* when they were decided to meet, and a bridge or a share said so */
	/* When a tenant met another or a stranger unbridged, or anyone against the decisions. */
	struct spans breach[BASIS_COUNT];
};

struct reach_question {
	/* The sides that a stint is on; 0 leaves it out. */
	unsigned int (*sides)(const struct stint *stint, void *context);
	/* The link is valid during the call, and its holders until reach_ask() returns. */
	void (*visit)(const struct link *link, void *context);
	void *context;
	/* Whether ports of one party that are on both sides count as reaching each other. */
	bool within_parties;
};

/* Visits each link between a near and a far holder that has a time in the period, once. */
void reach_ask(const struct past *past, const struct reach_question *question);

/*
 * The stints of two ports that had the link at `time`, the near one first. Those that had the key
 * against their decision come before others. False if there are none.
 */
bool reach_witnesses(const struct link *link, enum basis basis, int64_t time,
		     const struct stint *witnesses[2]);

#endif
