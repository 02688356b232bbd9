/* SPDX-License-Identifier: BSD-2-Clause */
/* Ends a lab. */
#ifndef IBTENANT_CLI_LAB_TEARDOWN_H
#define IBTENANT_CLI_LAB_TEARDOWN_H

#include "cli/lab/lab.h"

/* Ends every process, removes the lab's files and lets go of the lock. */
int lab_remove(struct lab *lab);

#endif
