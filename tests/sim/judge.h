/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Holds the devices to what the operator last asked for, whatever any manager believes.
 *
 * A wish stands from when it is made until another replaces it. Several policies stand only while
 * the operator cannot know which is in force, as after a crash that came before a save. Both
 * leaves have the same wishes, unless each has a master of its own.
 */
#ifndef IBTENANT_TESTS_SIM_JUDGE_H
#define IBTENANT_TESTS_SIM_JUDGE_H

#include "tests/sim/model.h"
#include "tests/sim/server.h"

#define BOTH_LEAVES 3U
/* A master asks its port who is master at most this often. */
#define TIME_TO_NOTICE (250 * MILLISECOND)

/* A policy, or a lease under that policy. */
struct wish {
	const struct model *policy;
	const struct tenant *lease;
	unsigned int but; /* the HCAs that a timer may not give back, as a bit for each */
};

void judge_reset(void);

/* `leaves` has a bit for each. */
void judge_open(struct wish wish, unsigned int leaves);
/* Opens a wish for a policy, and closes all others. */
void judge_replace_policies(struct wish wish, unsigned int leaves);
void judge_close_lease(const struct tenant *lease, unsigned int leaves);
/* Open the wishes that take their place, and then drop the rights that no wish gives any more. */
void judge_close_all(unsigned int leaves);
void judge_drop_lapsed_rights(void);
bool judge_lease_stands(const struct tenant *lease);

/*
 * A manager that was away cannot know of a revocation that never reached a port. It may leave the
 * port the keys that it finds there, until it is asked anew.
 */
void judge_note_found(int hca, keys_t keys);
keys_t judge_found(int hca);
void judge_forget_found(keys_t partitions, unsigned int leaves);
bool judge_was_found(const struct tenant *tenant);
/* A manager takes an HCA that links up for a member of the tenants whose keys its edge port has. */
void judge_note_link_up(int hca);
/* The HCA has been replaced by a new one. */
void judge_forget_hca(int hca);

/* While the leaves are parted, keys on different leaves do not meet. */
void judge_set_parted(bool parted);
bool judge_is_parted(void);
/* By HCA, the keys that this manager has seen in use, and that still are. */
keys_t *judge_known_to(const struct server *server);

/* `policy` is the writer's, whose inventory says which HCAs share a host. It may be NULL. */
void judge_gain(const struct server *writer, const struct model *policy, int hca, keys_t gained);
/* With a shared store, not even the two parts of a split fabric give one key to two owners. */
void judge_across_cut(int hca, keys_t gained);
void judge_all_reach(void);

#endif
