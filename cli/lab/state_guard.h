/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the lab out of a real subnet manager's state folder. */
#ifndef IBTENANT_CLI_LAB_STATE_GUARD_H
#define IBTENANT_CLI_LAB_STATE_GUARD_H

#include "cli/lab/lab.h"

int state_check_free(struct lab *lab, const char *state_dir);
/* Notes that what is in the folder now came from a lab. Call when its manager has ended. */
void state_release(struct lab *lab, const char *state_dir);

#endif
