/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The fake subnet manager: a process that sweeps, takes part in elections, and gives its engine
 * turns. Nothing happens in it except in these calls.
 */
#ifndef IBTENANT_TESTS_SIM_MANAGER_H
#define IBTENANT_TESTS_SIM_MANAGER_H

#include "tests/sim/server.h"

/* A request, which must stay where it is until it is answered or dropped. */
struct call {
	bool withdrawn; /* the client has gone */
	bool dropped;   /* the engine has noticed that */
	bool answered;
	enum request_error error;
	json_t *result;                   /* the caller's to free; may be NULL */
	char message[256];                /* the first error */
	void (*ended)(struct call *call); /* may be NULL */
};

/* The server that wins an election. Whoever takes over from a silent master becomes it. */
extern struct server *favourite;

void manager_start(struct server *server);
/* In good order, or as by `kill -9`. Both accept a manager that is not running. */
void manager_stop(struct server *server);
void manager_kill(struct server *server);

/* Takes `body`. A NULL principal is root. */
void manager_submit(struct server *server, struct call *call, const struct control_peer *principal,
		    json_t *body);
/* For a question. Returns the result; NULL if there is none, or the master has been asked. */
json_t *manager_ask(struct server *server, const char *command);

/* Moves the clock on, and gives each manager one turn. */
void managers_turn(int64_t elapsed);
/* Whether it is in no sweep and no round, wants none, and has no change waiting. */
bool manager_is_idle(const struct server *server);

/* The alarm of that kind in a reply to `status`, or NULL. */
const json_t *status_alarm(const json_t *status, const char *kind);
bool manager_shows(struct server *server, const char *kind);
/* A member of its "ports". */
int status_ports(const json_t *status, const char *member);

#endif
