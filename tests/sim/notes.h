/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the operator knows of each manager, and the wishes that follow from it. Every change of
 * what a manager has in force must be explained: by the request that it is carrying out, by a
 * SIGHUP, by a timer, by its being the first policy, or by a head or a merge from a shared store.
 * Only then does the judge hear of a wish.
 */
#ifndef IBTENANT_TESTS_SIM_NOTES_H
#define IBTENANT_TESTS_SIM_NOTES_H

#include "tests/sim/claim.h"
#include "tests/sim/judge.h"

enum verb {
	NO_REQUEST,
	APPLY,
	ROLLBACK,
	LEASE_ADD,
	LEASE_END,
	ISOLATE,
	RELEASE,
	WAIVE,
	CONFIRM
};

/* A change that the operator has asked a manager for. */
struct change_request {
	enum verb verb;
	int64_t trial;            /* of an apply */
	struct sim_lease *lease;  /* to add or end */
	unsigned int hosts;       /* to isolate or release, as a bit for each */
	const struct model *sent; /* in the folder of the manager that has passed it on, if any */
};

/* The part of the notes that a manager's store keeps too, and that a crash puts back. */
struct notes {
	struct claim claim;
	const struct model *previous; /* what a rollback may return to */
	int64_t trial_ends;           /* by its wall clock; 0 if no change is on trial */
	bool rolled_back;
	struct wish wish; /* its last; without a policy once another was asked since */
	keys_t out_of_reach[JUDGED_HCAS]; /* the keys that it knows of beyond a cut */

	/* With a shared store (history.h). */
	int deed;
	int followed;          /* the number of the head that it descends from */
	struct head_mark mark; /* by which its state names that head */
};

const struct notes *notes_of(const struct server *server);
/* Whether they are of the process that is running. */
bool notes_are_current(const struct server *server);
/* Whether this generation, or a later one, is durable. */
bool notes_are_saved(const struct server *server, uint64_t generation);

/* Whether another manager may have written since this one's last discovery. */
bool notes_was_away(const struct server *server);

void notes_reset(void);
/* Takes in a head that the manager has committed or followed. Call it before notes_follow(). */
void notes_follow_head(struct server *server);
/* Compares what is in force with the notes. `request` is one that has just taken effect, if any. */
void notes_follow(struct server *server, struct change_request request);
void notes_confirm(const struct server *server);
void notes_hangup_taken(struct server *server);
void notes_save_began(struct server *server);
void notes_state_saved(struct server *server);
void notes_discovered(struct server *server);
/* After each step: what the manager can see of the running ports. */
void notes_update_known(const struct server *server);

void notes_back_up(const struct server *server);
bool notes_have_backup(const struct server *server);
/* The state folder has been replaced by its backup, or else lost. */
void notes_restore(const struct server *server, bool from_backup);
/* Call the first before a manager starts, and the second once it has. */
void notes_starting(const struct server *server);
void notes_started(struct server *server);

#endif
