/* SPDX-License-Identifier: BSD-2-Clause */
/* What the handlers of requests share. */
#include "engine/request/request.h"

#include <stdarg.h>

#include "engine/core/permission.h"
#include "engine/shared/commit.h"
#include "engine/trust/mastership.h"

void request_reply(struct engine *engine, uint64_t ticket, enum request_error error,
		   struct request *request)
{
	engine->clients->reply(engine->clients, ticket, error, &request->diags, request->result);
	diags_free(&request->diags);
	array_free(&request->awaiting);
}

enum request_error request_fail(struct request *request, enum request_error error,
				const char *format, ...)
{
	struct buf message = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&message, format, args);
	va_end(args);
	diag_error(&request->diags, NOWHERE, "%s", message.failed ? "out of memory" : message.data);
	buf_free(&message);
	return error;
}

enum request_error request_answer(struct request *request, json_t *result)
{
	request->result = result;
	return result ? REQUEST_OK : request_fail(request, ERROR_NO_MEMORY, "out of memory");
}

enum request_error request_round(struct request *request, struct round_wish wish)
{
	request->wants_round = true;
	request->round = wish;
	return REQUEST_OK;
}

struct origin request_origin(const struct request *request, enum cause cause)
{
	return (struct origin){ cause, request->principal,
				json_member_text(request->body, "reason", NULL) };
}

bool require_master(struct engine *engine, struct request *request)
{
	if (!engine_is_master(engine))
		request_fail(request, ERROR_NOT_MASTER, "this subnet manager is %s, not master%s",
			     engine_role_name(engine),
			     engine->shared ? ", and cannot reach one through the shared store: "
					      "see `ibtenant status`" :
					      ": run this on the master's host");
	else if (!mastership_prove(engine) && engine->state.lapse)
		request_fail(request, ERROR_NOT_MASTER,
			     "nothing was changed, as another subnet manager has been master: see "
			     "`ibtenant status`");
	return engine_is_master(engine) && !engine->state.lapse;
}

enum request_error require_grants(struct engine *engine, struct request *request)
{
	enum request_error error = REQUEST_OK;
	struct buf obstacle = { 0 };

	if (mastership_is_contested(engine))
		error = request_fail(request, ERROR_CONTESTED,
				     "another subnet manager is master too, so no key is granted: "
				     "see `ibtenant status`");
	else if (commit_obstacle(engine, &obstacle))
		error = request_fail(request, ERROR_NO_STORE,
				     "nothing was changed, and no key is granted, as %s",
				     buf_text(&obstacle));
	else if (commit_standing(engine) == STANDING_NO_EPOCH && engine->state.in_force)
		error = request_fail(
			request, ERROR_NO_STORE,
			"nothing was changed, as this manager does not have the shared "
			"store's epoch: see `ibtenant status`");
	buf_free(&obstacle);
	return error;
}

const char *who_else_has(unsigned int permissions)
{
	if (permissions & MAY_READ)
		return ", or as a member of the group that osmtenant.read_group names";
	if (permissions & MAY_LEASE)
		return ", or as a member of the group that osmtenant.lease_group names";
	if (permissions & MAY_CHANGE)
		return ", or as a member of the group that osmtenant.admin_group names";
	return "";
}
