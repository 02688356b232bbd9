/* SPDX-License-Identifier: BSD-2-Clause */
/* What a shared store means for one request. Without one, each is carried out here and at once. */
#ifndef IBTENANT_ENGINE_REQUEST_ROUTE_H
#define IBTENANT_ENGINE_REQUEST_ROUTE_H

#include "engine/request/request.h"
#include "engine/shared/shared.h"

/* As shared_route(), for this kind of request and the time that it has waited. */
enum route route_of(const struct engine *engine, const struct envelope *envelope, bool urgent);
/* Calls the kind's handler unless the store forbids it, and asks for a change to be committed. */
enum request_error route_handle_here(struct engine *engine, struct request *request);

#endif
