/* SPDX-License-Identifier: BSD-2-Clause */
/* What the engine knows of each endport that is on the fabric. */
#ifndef IBTENANT_ENGINE_CORE_PORT_H
#define IBTENANT_ENGINE_CORE_PORT_H

#include "lib/ib/keyset.h"
#include "policy/decide.h"
#include "policy/policy.h"

/* Why a port is not confirmed. problem_text() words it. */
enum problem {
	PROBLEM_NONE,
	PROBLEM_SWITCH_MOVED,
	PROBLEM_EDGE_SILENT,
	PROBLEM_SILENT,
	PROBLEM_OTHER_KEYS,
	PROBLEM_EDGE_OTHER_KEYS,
	PROBLEM_NOT_ENFORCING,
	PROBLEM_LOST,
	PROBLEM_UNPOLICED,
	PROBLEM_WAITS_FOR_MASTERSHIP,
	PROBLEM_WAITS_FOR_STORE,
	PROBLEM_WAITS_FOR_COMMIT,
	PROBLEM_WAITS_FOR_PORT,
	PROBLEM_NO_MEMORY,
};

/*
 * A port's keys pass from left to right, and only a round (engine/round/round.h) moves them:
 *
 *   decision->pkeys --+
 *                     +--> decided -- the gate --> authorised -- devices --> last_read
 *   kept, while held -+
 *
 * - `decided` is on record before any of it is granted.
 * - `authorised` is never more than `decided`, and no other key is ever added to a table.
 * - `exposed` covers `authorised` and every key that the port may still be able to use. It shrinks
 *   only when a revocation has been read back. While that is owed, the port is `stuck`.
 * - `confirmed` means that both tables were read back as `decided`. It excludes `stuck`,
 *   `withheld` and a `problem`. Rounds are repeated for every port that is not confirmed.
 */
struct tracked_port {
	uint64_t guid;
	uint64_t switch_guid; /* with switch_port, its edge port; 0 if it has none */
	uint8_t switch_port;
	const struct decision *decision; /* of the last round; NULL before its first */

	struct keyset kept;
	struct keyset decided;
	struct keyset authorised;
	struct keyset exposed;
	struct keyset last_read; /* of its own table */
	struct keyset published; /* the back end's note of what it has told its subnet manager */

	bool confirmed;
	bool stuck;
	struct policy *exposed_under; /* while stuck, the policy that gave its keys; may be NULL */
	bool exposure_explained;      /* while stuck: that policy gave it all of `exposed` */
	enum problem problem;         /* as in its last outcome record */
	uint64_t waits_for; /* the port whose unconfirmed revocation holds up its grant, or 0 */

	bool arrived;    /* its link came up, or was first seen, and no round has seen it since */
	bool withheld;   /* kept from going Active, so there is nothing to write to */
	bool silent;     /* its own table could not be read in its last round */
	bool edge_read;  /* its edge port's table has been read, so `exposed` leaves nothing out */
	bool recorded;   /* some decision about it has been made durable */
	bool enforced;   /* its switch can enforce in both directions, or it has none */
	bool changed;    /* the last round gave it a new decision */
	bool unpoliced;  /* its edge port may still pass an SL that it is to lose */
	bool held_back;  /* the last round changed its decision, and its hold keeps that from it */
	bool trespassed; /* it was found running with a key that its hold does not let it keep */

	/* The search for drift. */
	uint8_t missed_reads;
	uint8_t drifts;      /* since it was last found right many times in a row */
	uint8_t clean_reads; /* since the last drift */
	int64_t read_at;     /* wall time at which it was last found right */
};

struct port_list {
	struct tracked_port **items; /* by GUID */
	size_t count;
	/* Those that the last round worked on. They include all that are changed or unconfirmed. */
	struct tracked_port **touched;
	size_t touched_count;
	/* Grows whenever the list, a port's authorised keys or the policy may have changed. */
	uint64_t revision;
	bool recurring_drift; /* some port's `drifts` was high at the end of the last pass */
	bool misplaced;       /* some port is, so an alarm names tenants that a round may change */
};

#endif
