/* SPDX-License-Identifier: BSD-2-Clause */
/* Sends requests and starts managers, and keeps the notes up to date with what comes of that. */
#ifndef IBTENANT_TESTS_SIM_OPERATOR_H
#define IBTENANT_TESTS_SIM_OPERATOR_H

#include "tests/sim/notes.h"

/* Sets the watcher, and forgets the last run. */
void operator_reset(void);

void operator_start(struct server *server);
/* Queues a change, and returns at once. Nothing is sent to a manager that is not awake. */
void operator_ask(struct server *server, struct change_request request);
/* An apply with the ID of a plan, which may delete anything. */
void operator_apply_with_plan(struct server *server);
void operator_waive(struct server *server, int number);
void operator_confirm(struct server *server);
/* The client of the latest change gives up, unless that has begun. */
void operator_withdraw(const struct server *server);
/* The number of changes that have no reply yet. */
int operator_waits_for(const struct server *server);

#endif
