/* SPDX-License-Identifier: BSD-2-Clause */
/* What a manager says is in force, in the operator's own terms. */
#ifndef IBTENANT_TESTS_SIM_CLAIM_H
#define IBTENANT_TESTS_SIM_CLAIM_H

#include "tests/sim/model.h"
#include "tests/sim/server.h"

struct sim_lease {
	struct tenant tenant; /* its key is the manager's choice, and 0 until that is known */
	int number;
	const struct server *server;
	int64_t expires; /* at the earliest, by that server's wall clock; 0 for never */
	int64_t duration;
	bool over;  /* its end is durable, or was asked of another manager */
	bool ended; /* some manager has ended it */
};

/* A host is in one lease at most. */
struct claim {
	uint64_t generation;
	const struct model *policy; /* may be NULL */
	struct sim_lease *leases[HOSTS];
	int lease_count;
	unsigned int isolated; /* a bit for each host */
};

/* All leases of the run, by number. */
struct sim_lease *lease_new(struct sim_lease lease);
struct sim_lease *lease_numbered(int number);
void leases_free(void);

/* Reads the files in force, as the request `policy` would give them. */
struct claim claim_of(const struct server *server);
/* The same for a state that this manager has written elsewhere. */
struct claim claim_in(const struct stored_state *state, const struct server *server);
/* Whatever their generations. */
bool claims_equal(const struct claim *one, const struct claim *other);
bool claim_has_lease(const struct claim *claim, const struct sim_lease *lease);
bool claim_isolates(const struct claim *claim, int hca);
/* For the HCA where it is cabled now. */
keys_t claim_keys(const struct claim *claim, int hca);

#endif
