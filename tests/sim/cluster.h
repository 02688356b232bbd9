/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The fake shared store, with each manager's client of it. It is as unkind as
 * engine/shared/store.h allows: news comes late and leaves heads out, and a write that has failed
 * may have landed, or may land later.
 */
#ifndef IBTENANT_TESTS_SIM_CLUSTER_H
#define IBTENANT_TESTS_SIM_CLUSTER_H

#include "tests/sim/server.h"

struct cluster {
	struct head head;
	bool down;
	bool full;
	int64_t lag;  /* the longest that a message takes */
	int failures; /* of writes and replies, in percent */
};

extern struct cluster cluster;

/* Frees all, and leaves an empty store with no fault. */
void cluster_reset(void);
/* For a manager that starts, and one that has closed its engine. */
struct shared_store *cluster_connect(struct server *server);
void cluster_disconnect(struct server *server);
struct server *cluster_server_of(const struct shared_store *store);
/* Lands the writes whose time has come, and sends the news. */
void cluster_turn(void);

bool cluster_reaches(const struct server *server);
bool cluster_lists_as_alive(const struct server *server);
/* Whether that manager is alive, and has announced that it carries out requests. */
bool cluster_lists_as_serving(const struct server *server);
/* Whether its client has found out that the store is away. */
bool cluster_is_missed_by(const struct server *server);
/* Has the latest head wait for that manager's next receive(). */
void cluster_catch_up(struct server *server);
/* Whether no write is on its way, and each manager that is awake has had all news. */
bool cluster_is_quiet(void);
/* When a message that is sent now arrives. */
int64_t cluster_arrival(void);

void cluster_take_snapshot(void);
/* Returns to the last snapshot, or to an empty store. */
void cluster_go_back(bool to_snapshot);
void cluster_mend(void);

#endif
