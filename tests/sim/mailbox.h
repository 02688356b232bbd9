/* SPDX-License-Identifier: BSD-2-Clause */
/* Requests that pass from one manager to another through the fake shared store. */
#ifndef IBTENANT_TESTS_SIM_MAILBOX_H
#define IBTENANT_TESTS_SIM_MAILBOX_H

#include "tests/sim/server.h"

/* As in struct shared_class. */
void mailbox_forward(struct shared_store *store, uint64_t ticket,
		     const struct control_peer *principal, json_t *body);
void mailbox_withdraw(struct shared_store *store, uint64_t ticket);
bool mailbox_take_reply(struct shared_store *store, struct shared_reply *reply);

/* Hands a manager that serves the requests that have arrived. */
void mailbox_turn(struct server *server);
void mailbox_drop_sender(const struct server *server);
bool mailbox_is_empty(void);
/* Once no manager is running. */
void mailbox_reset(void);

#endif
