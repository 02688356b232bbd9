/* SPDX-License-Identifier: BSD-2-Clause */
/* What a subnet manager does to the fabric by itself: it discovers it, and brings links up. */
#ifndef IBTENANT_TESTS_SIM_SUBNET_H
#define IBTENANT_TESTS_SIM_SUBNET_H

#include "tests/sim/server.h"

/* Reads the tables of new links, and of all if the manager has been away. */
void subnet_discover(struct server *server, struct subnet *subnet);
/* Writes MasterSMLID, takes down the links that it has lost, and makes the new ones Active. */
bool subnet_bring_up(struct server *server);
/* The caller owns it. */
struct fabric *subnet_to_fabric(const struct subnet *subnet, uint64_t sm_guid);
/* The endport that had this GUID, or NONE. It may have been withheld since. */
int subnet_index_of(const struct subnet *subnet, uint64_t guid);

#endif
