/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts and ends a manager's OpenSM. */
#ifndef IBTENANT_CLI_LAB_OPENSM_H
#define IBTENANT_CLI_LAB_OPENSM_H

#include "cli/lab/lab.h"

/* Also saves the lab. It does not wait for a sweep. */
int opensm_start(struct lab *lab, struct manager *manager);
int opensm_stop(struct lab *lab, struct manager *manager, bool kill_at_once);

#endif
