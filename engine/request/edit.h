/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The one way to edit generated policy (engine/generation/source.h). The table of requests names
 * the kind of source, and the permission that an edit needs. The principal who adds a source owns
 * it, and only that owner or an administrator may remove it.
 */
#ifndef IBTENANT_ENGINE_REQUEST_EDIT_H
#define IBTENANT_ENGINE_REQUEST_EDIT_H

#include "engine/generation/source.h"
#include "engine/request/error.h"
#include "engine/request/request.h"

request_handler handle_edit_add;
request_handler handle_edit_remove;
request_handler handle_edit_list;

/* For the engine's own timers: removes `tenants`, and records `action` for each. */
enum request_error edit_remove(struct engine *engine, struct request *request,
			       const struct source_kind *kind, const struct tenants *tenants,
			       const char *action);

#endif
