/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The one way to edit generated policy (engine/generation/source.h). The table of requests names
 * the kind of source, and the permission that an edit needs. The principal who adds a source owns
 * it, and only that owner or an administrator may change or remove it.
 *
 * An addition with "extend" adds hosts to a source that is there. A removal with "hosts" takes only
 * those out. The list gives each source's revision, which every edit changes. A removal with
 * "revision" does nothing unless that still stands, so a caller can act on what it has listed.
 */
#ifndef IBTENANT_ENGINE_REQUEST_EDIT_H
#define IBTENANT_ENGINE_REQUEST_EDIT_H

#include "engine/core/error.h"
#include "engine/generation/source.h"
#include "engine/request/request.h"

request_handler handle_edit_add;
request_handler handle_edit_remove;
request_handler handle_edit_list;

/* For the engine's own timers: removes `tenants`, and records `action` for each. */
enum request_error edit_remove(struct engine *engine, struct request *request,
			       const struct source_kind *kind, const struct tenants *tenants,
			       const char *action);

#endif
