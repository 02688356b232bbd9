/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Every head that was offered to the shared store, with what its writer had been asked by then.
 * With a store, only a head that has landed is a wish, and only its writer may grant from it.
 *
 * A deed is one change of a manager's notes. Each has the one before it for its parent, so a head
 * has a change if its deed descends from that change's.
 */
#ifndef IBTENANT_TESTS_SIM_HISTORY_H
#define IBTENANT_TESTS_SIM_HISTORY_H

#include "tests/sim/notes.h"

void history_reset(void);

int deed_after(int parent);
bool deed_descends(int deed, int from);

/* The notes that go with the head of this mark, or NULL. They last until the next offer. */
const struct notes *history_notes(const struct head_mark *mark, const struct server **writer);
/* Those of the head that the store has now. They have no policy if it is empty. */
const struct notes *history_latest(void);

/* As in struct watcher. */
void history_offered(struct server *server, const struct head_mark *expected,
		     const struct head *head);
void history_landed(struct server *server, const struct head *head);
void history_heard(struct server *server, const struct shared_event *event);
void history_usurped(struct server *server);
void history_round_began(const struct server *server);

void history_note_wish(const struct server *server);
void history_note_start(const struct server *server);
void history_note_state_replaced(const struct server *server);
void history_note_applied(const struct server *server);
/* Whether an operator has run `apply` there since the store went back. */
bool history_has_applied(const struct server *server);
/* The store has been wiped or restored. */
void history_note_went_back(void);
/* Whether that has happened, and not all managers have followed a head that was vouched for. */
bool history_has_gone_back(void);
/* All managers are running, and follow the store. */
void history_note_reunion(void);
/* Whether the head that this manager has followed shows that the store has lost one. */
bool history_is_disproved_by(const struct server *server);

/* A manager goes on from the head with the `next` notes. */
void history_judge_following(const struct server *server, const struct notes *next);
void history_judge_success(const struct server *server, int deed);
/* `gained` has no key that the manager has found running. */
void history_judge_gain(const struct server *server, int hca, keys_t gained);

#endif
