/* SPDX-License-Identifier: BSD-2-Clause */
/* The endports of the simulated fabric, and the names they go by. */
#ifndef IBTENANT_CLI_LAB_ENDPORTS_H
#define IBTENANT_CLI_LAB_ENDPORTS_H

#include "cli/lab/lab.h"

int endports_from_fabric(struct lab *lab, const struct fabric *fabric);
int endports_save(struct lab *lab);
int endports_load(struct lab *lab);

/* By port GUID, node, name in the policy or description. */
const struct endport *endport_find(struct lab *lab, const char *policy_dir, const char *name);
/* The same in a running lab, giving the simulator's name for the node. */
const char *endport_node(struct lab *lab, const char *policy_dir, const char *name);
/* A free HCA, one of management's if possible. `preferred` is a port GUID that breaks ties. */
const struct endport *endport_for_manager(struct lab *lab, const char *policy_dir,
					  uint64_t preferred);
const char *endport_name(struct lab *lab, const struct endport *endport);
/* The manager that runs on its node; NULL, with no error, if none does. */
const struct manager *endport_manager(const struct lab *lab, const struct endport *endport);

#endif
