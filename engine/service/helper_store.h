/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The shared store in etcd, by way of a helper process that is started again whenever it ends or
 * hangs. Make every call under the engine's lock. Only receive() and helper_store_free() wait.
 */
#ifndef IBTENANT_ENGINE_SERVICE_HELPER_STORE_H
#define IBTENANT_ENGINE_SERVICE_HELPER_STORE_H

#include "engine/core/options.h"
#include "engine/service/helper_mail.h"

/* With bad store options, it is in trouble for ever. NULL when out of memory. */
struct shared_store *helper_store_new(const struct options *options, const char *program);
/* Gives the helper up to two seconds to finish, and to sign off. Accepts NULL. */
void helper_store_free(struct shared_store *store);

/* Says what to poll, with an `fd` of -1 for nothing. True if there is news since the last call. */
bool helper_store_prepare_poll(struct shared_store *store, struct pollfd *wanted);

/* The requests that other managers have forwarded, and struct clients for their tickets. */
bool helper_store_take_request(struct shared_store *store, struct forwarded *request);
bool helper_store_is_waiting(struct shared_store *store, uint64_t ticket);
void helper_store_reply(struct shared_store *store, uint64_t ticket, enum request_error error,
			const struct diags *diags, json_t *result);

#endif
