/* SPDX-License-Identifier: BSD-2-Clause */
/* The isolations and ends of leases that are in force on some manager, and not in the store yet. */
#ifndef IBTENANT_TESTS_SIM_DEBTS_H
#define IBTENANT_TESTS_SIM_DEBTS_H

#include "tests/sim/notes.h"

void debts_reset(void);
/* For any request that has just taken effect on that manager. */
void debts_follow(const struct server *server, struct change_request request);
/* The store has a head with this. */
void debts_settle(const struct claim *committed);
void debts_note_saved(const struct server *server, int deed);
/* Forgets what was lost with the manager's process, or with its whole state folder. */
void debts_write_off(const struct server *server, bool saved_too);
/* NULL if there is none. The text lasts until the next call. */
const char *debts_example(void);

#endif
