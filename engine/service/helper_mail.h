/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The plugin's end of the mailbox: the requests that it has forwarded, and those that it serves.
 * Requests and replies travel as letters, which are JSON that the helper does not look into.
 * What returns int returns 0, or a -errno that ends the channel.
 */
#ifndef IBTENANT_ENGINE_SERVICE_HELPER_MAIL_H
#define IBTENANT_ENGINE_SERVICE_HELPER_MAIL_H

#include "engine/service/channel.h"
#include "engine/shared/store.h"

/* Set in the tickets of requests from other managers. The control socket counts up from 1. */
#define FORWARDED_TICKET (UINT64_C(1) << 63)

/* The receiver owns `body`. */
struct forwarded {
	uint64_t ticket;
	struct control_peer principal;
	json_t *body;
};

struct sent_letter {
	struct shared_reply reply;
	bool ended;
	uint64_t after; /* how many events must be received before the reply */
};

struct served_letter {
	struct forwarded request; /* its body is NULL once it is taken */
	int64_t number;           /* the helper's name for it */
};

/* Set `channel`, and zero the rest. */
struct mail {
	struct channel *channel;
	struct ARRAY_OF(struct sent_letter) sent;
	struct ARRAY_OF(struct served_letter) served;
	uint64_t last_ticket;
};

/* With a `trouble`, the request fails at once for that cause. */
int mail_forward(struct mail *mail, uint64_t ticket, const struct control_peer *principal,
		 json_t *body, const char *trouble);
int mail_withdraw(struct mail *mail, uint64_t ticket);
/* `events` is how many the engine has received. */
bool mail_take_reply(struct mail *mail, uint64_t events, struct shared_reply *reply);

bool mail_take_request(struct mail *mail, struct forwarded *request);
bool mail_is_waiting(struct mail *mail, uint64_t ticket);
/* Takes `result`. */
int mail_reply(struct mail *mail, uint64_t ticket, enum request_error error,
	       const struct diags *diags, json_t *result);

/* Handles a message of the helper's. `events` is how many came before it. */
int mail_handle(struct mail *mail, const struct message *message, uint64_t events);
/* The helper has gone, and all that it knew with it. */
void mail_abandon(struct mail *mail, const char *problem);
void mail_free(struct mail *mail);

#endif
