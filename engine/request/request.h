/* SPDX-License-Identifier: BSD-2-Clause */
/* A request as its handler sees it. inbox.h takes it from its arrival to its reply. */
#ifndef IBTENANT_ENGINE_REQUEST_REQUEST_H
#define IBTENANT_ENGINE_REQUEST_REQUEST_H

#include "engine/core/error.h"
#include "engine/generation/source.h"

struct request;
typedef enum request_error request_handler(struct engine *engine, struct request *request);

enum effect {
	ONLY_ASKS,
	CHANGES_AT_ONCE,
	CHANGES_BETWEEN_SWEEPS, /* only these may ask for a round */
};

struct request_kind {
	const char *name;
	request_handler *handle;
	/* Optional. On a standby, it answers with members to send to the master with the body. */
	request_handler *pack;
	enum effect effect;
	unsigned int permissions;         /* any one of these will do */
	const struct source_kind *source; /* what an edit is about */
	bool takes_files;                 /* it puts the policy files in force */
	bool stays_here; /* it is about this manager, so it is never passed to the master */
	bool takes_away; /* a standby that cannot reach the master keeps it, to be merged later */
};

/* The round that a handler asks for. The request is answered once that has ended. */
struct round_wish {
	struct origin origin;
	bool whole_fabric;   /* any unconfirmed port fails it, and not only one that it changed */
	json_t *more_result; /* members for the result; taken, and may be NULL */
	request_handler *conclude; /* called after the round; may be NULL */
};

struct request {
	const struct request_kind *kind;
	const json_t *body;
	const struct control_peer *principal; /* NULL for the engine's own timers */
	int64_t began;                        /* monotonic */
	uint64_t generation;                  /* in force when it began */
	uint64_t packets;                     /* sent before its round */
	int64_t trial;  /* the time to confirm, if it has started that timer */
	bool on_record; /* a record of its own tells what became of it */
	bool wants_round;
	uint64_t write;        /* to the shared store, which the reply waits for; or 0 */
	struct guids awaiting; /* the ports whose new keys wait for that write */
	struct round_wish round;
	struct diags diags;
	json_t *result; /* NULL unless it was carried out */
};

/* A request as it arrived. */
struct envelope {
	uint64_t ticket;
	const struct request_kind *kind; /* NULL if it is unknown, or a timer */
	json_t *body;                    /* NULL for a timer */
	struct control_peer principal;
	int64_t since;
	int64_t patience;
	bool returned; /* it could not be passed to the master */
};

/* Whoever sends requests. A ticket names one request, until it is answered. */
struct clients {
	bool (*is_waiting)(struct clients *clients, uint64_t ticket);
	/* Takes `result`, which may be NULL. */
	void (*reply)(struct clients *clients, uint64_t ticket, enum request_error error,
		      const struct diags *diags, json_t *result);
};

/* Sends the result and the diagnostics, and frees them. */
void request_reply(struct engine *engine, uint64_t ticket, enum request_error error,
		   struct request *request);

/* A handler ends with one of these three. The first adds a message, and returns `error`. */
enum request_error request_fail(struct request *request, enum request_error error,
				const char *format, ...) PRINTF_LIKE(3, 4);
/* Takes `result`. NULL means that memory ran out. */
enum request_error request_answer(struct request *request, json_t *result);
enum request_error request_round(struct request *request, struct round_wish wish);

/* Whether it was made on another manager's host. */
static inline bool request_was_forwarded(const struct request *request)
{
	return request->principal && request->principal->via[0];
}

struct origin request_origin(const struct request *request, enum cause cause);
/* Refuses, and returns false, unless this manager is master and no other has replaced it. */
bool require_master(struct engine *engine, struct request *request);
/* For a change that only grants: refuses unless it could be committed, and no rival is master. */
enum request_error require_grants(struct engine *engine, struct request *request);
/* To follow "run as root" in a message. */
const char *who_else_has(unsigned int permissions);

#endif
