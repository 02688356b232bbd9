/* SPDX-License-Identifier: BSD-2-Clause */
/* Each manager's audit log, read only as far as it has been synced. */
#ifndef IBTENANT_TESTS_SIM_LEDGER_H
#define IBTENANT_TESTS_SIM_LEDGER_H

#include "tests/sim/server.h"

/* For a log that is new, or was replaced by an older one. */
void ledger_reset(const struct server *server);
void ledger_read(struct server *server, int fd);
/* A write may add only keys that the port's latest durable decision has. */
void ledger_judge_write(struct server *server, uint64_t guid, keys_t added);
/* At the end of a run: what was durable must still be there. */
void ledger_check_nothing_lost(const struct server *server);

#endif
