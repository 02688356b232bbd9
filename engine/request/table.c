/* SPDX-License-Identifier: BSD-2-Clause */
/* Every request, with its effect and the permission that it needs. */
#include "engine/request/table.h"

#include <errno.h>
#include <string.h>

#include "engine/core/permission.h"
#include "engine/generation/leases.h"
#include "engine/request/change.h"
#include "engine/request/edit.h"
#include "engine/request/folder.h"
#include "engine/request/handover.h"
#include "engine/request/isolate.h"
#include "engine/request/merge.h"
#include "engine/request/posture.h"
#include "engine/request/query.h"
#include "engine/request/rollback.h"
#include "engine/request/waive.h"
#include "engine/store/persist.h"
#include "engine/store/store.h"

static enum request_error handle_rotate_key(struct engine *engine, struct request *request)
{
	int error = persist_rotate_key(engine, request->principal);

	if (error)
		return request_fail(
			request, ERROR_STORE_FAILED, "cannot rotate the signing key: %s%s",
			store_strerror(error),
			error == -ETIME ?
				"; once it does, the audit log shows whether the key was changed" :
				"");
	return request_answer(request, json_object());
}

#define ASKS(command, handler, needs) \
	.name = (command), .handle = (handler), .effect = ONLY_ASKS, .permissions = (needs)
#define AT_ONCE(command, handler, needs) \
	.name = (command), .handle = (handler), .effect = CHANGES_AT_ONCE, .permissions = (needs)
#define QUEUED(command, handler, needs)                                           \
	.name = (command), .handle = (handler), .effect = CHANGES_BETWEEN_SWEEPS, \
	.permissions = (needs)

static const struct request_kind kinds[] = {
	{ ASKS("status", handle_status, MAY_READ), .stays_here = true },
	{ ASKS("master_status", handle_status, MAY_READ) },
	{ ASKS("folder", handle_folder, MAY_READ), .stays_here = true },
	{ ASKS("ports", handle_ports, MAY_READ) },
	{ ASKS("switches", handle_switches, MAY_READ) },
	{ ASKS("policy", handle_policy, MAY_READ) },
	{ ASKS("posture", handle_posture, MAY_READ), .pack = pack_posture },
	{ ASKS("plan", handle_plan, MAY_READ), .pack = pack_folder },
	{ QUEUED("apply", handle_apply, MAY_CHANGE), .pack = pack_folder, .takes_files = true },
	{ AT_ONCE("confirm", handle_confirm, MAY_CHANGE) },
	{ QUEUED("rollback", handle_rollback, MAY_CHANGE) },
	{ QUEUED("rollback_to", handle_rollback_to, MAY_CHANGE) },
	{ ASKS("rollback_plan", handle_rollback_plan, MAY_CHANGE) },
	{ ASKS("generations", handle_generations, MAY_CHANGE) },
	{ QUEUED("isolate", handle_isolate, MAY_CHANGE), .takes_away = true },
	{ QUEUED("release", handle_release, MAY_CHANGE) },
	{ QUEUED("waive", handle_waive, MAY_CHANGE) },
	{ QUEUED("handover", handle_handover, MAY_CHANGE), .pack = pack_handover },
	{ QUEUED("lease_add", handle_edit_add, MAY_LEASE), .source = &lease_source },
	{ QUEUED("lease_end", handle_edit_remove, MAY_LEASE), .source = &lease_source,
	  .takes_away = true },
	{ QUEUED("lease_remove", handle_edit_remove, MAY_LEASE), .source = &lease_source },
	{ ASKS("lease_list", handle_edit_list, MAY_READ | MAY_LEASE), .source = &lease_source },
	{ AT_ONCE("rotate_key", handle_rotate_key, ROOT_ONLY), .stays_here = true },
	{ QUEUED("merge", handle_merge, ROOT_ONLY) },
};

const struct request_kind *request_kind_of(const json_t *body)
{
	const char *command = json_member_text(body, "command", "");

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(command, kinds[i].name) == 0)
			return &kinds[i];
	return NULL;
}
