/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares what a manager says, by its replies and by `status`, with what the devices hold. */
#ifndef IBTENANT_TESTS_SIM_REVIEW_H
#define IBTENANT_TESTS_SIM_REVIEW_H

#include "tests/sim/notes.h"

void review_reset(void);
void review_note_walk(struct server *server);
void review_note_discovery(struct server *server);

/* Reach among all HCAs, and that no manager is silent about a breach that it can know of. */
void review_step(void);
/* Exit 0 says that the ports concerned have been read back. They have a bit each. */
void review_success(struct server *server, uint64_t generation, unsigned int concerned);
/*
 * NULL once every link is Active with just the keys due, and else what differs. With
 * `holds_allowed`, as many may differ as `status` counts as held. Without, no alarm may stand.
 */
const char *review_difference(struct server *server, bool holds_allowed);

#endif
