/* SPDX-License-Identifier: BSD-2-Clause */
/* What the handlers of requests share. */
#include "engine/request/request.h"

#include <stdarg.h>

#include "engine/core/permission.h"
#include "engine/trust/mastership.h"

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
		request_fail(request, ERROR_NOT_MASTER,
			     "this subnet manager is %s, not master: run this on the master's host",
			     engine_role_name(engine));
	else if (!mastership_prove(engine) && engine->state.lapse)
		request_fail(request, ERROR_NOT_MASTER,
			     "nothing was changed, as another subnet manager has been master: see "
			     "`ibtenant status`");
	return engine_is_master(engine) && !engine->state.lapse;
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
