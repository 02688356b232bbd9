/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The fake disk. The state folders are real ones, in a private folder that becomes the working
 * directory. This program's fsync() and fdatasync() decide what becomes durable, and the fake clock
 * when.
 */
#ifndef IBTENANT_TESTS_SIM_DISK_H
#define IBTENANT_TESTS_SIM_DISK_H

#include "tests/sim/server.h"

extern const struct store_class disk_class;

void disks_create(void);
void disks_remove(void);

/* The folder for osmtenant.state. */
const char *disk_state_dir(const struct server *server);
/* Lets a save whose time has come run, as the store's thread would. */
void disk_turn(struct server *server);
/* After engine_close(): drops a save that never ended, and unlocks the folder. */
void disk_release(struct server *server);

/* Takes a reference to `files`, which may be NULL. */
void disk_put_files(struct server *server, struct bundle *files);
void disk_back_up(const struct server *server);
/* Only while the manager is not running. */
void disk_lose_state(const struct server *server);
void disk_restore(const struct server *server);
void disk_mend(struct server *server);

#endif
