/* SPDX-License-Identifier: BSD-2-Clause */
/* Both ends of `merge`. */
#include "engine/request/merge.h"

#include <errno.h>

#include "audit/files.h"
#include "engine/shared/follow.h"

json_t *merge_request(const struct engine *engine)
{
	struct unshared_edits edits;

	if (!follow_unshared_edits(engine, &edits))
		return NULL;
	return json_pack("{ss so so so sb}", "command", "merge", "from",
			 json_guid(engine_settings(engine).sm_guid), "base",
			 files_to_json(edits.base, NULL), "edited",
			 files_to_json(edits.edited, edits.base), "files_stay", edits.files_stay);
}

enum request_error merge_later(struct request *request)
{
	return request_fail(request, ERROR_ONLY_STORED,
			    "this standby cannot reach the master through the shared store, so no "
			    "device was written: it passes the change on when it can; to have it "
			    "carried out now, run this on the master's host");
}

static enum request_error merge(struct engine *engine, struct request *request,
				struct unshared_edits edits)
{
	enum request_error error = require_grants(engine, request);

	/* It grants nothing, but the sender forgets its edits once they have been merged. */
	if (error)
		return error;
	if (follow_merge(engine, edits, json_member_guid(request->body, "from"),
			 engine->decisions->fabric) < 0)
		return request_fail(request, ERROR_NO_MEMORY, "out of memory");
	return request_round(request, (struct round_wish){ .origin = { .cause = CAUSE_MERGE } });
}

enum request_error handle_merge(struct engine *engine, struct request *request)
{
	struct unshared_edits edits = { .files_stay =
						json_member_true(request->body, "files_stay") };
	enum request_error error;
	int failure;

	if (!engine->shared || !request->principal->via[0])
		return request_fail(request, ERROR_BAD_REQUEST,
				    "only another manager of a shared store can ask for a merge");
	if (!require_master(engine, request))
		return ERROR_NOT_MASTER;
	failure = files_from_json(json_object_get(request->body, "base"), NULL, &edits.base);
	if (!failure)
		failure = files_from_json(json_object_get(request->body, "edited"), edits.base,
					  &edits.edited);
	if (failure == -ENOMEM)
		error = request_fail(request, ERROR_NO_MEMORY, "out of memory");
	else if (failure)
		error = request_fail(request, ERROR_BAD_REQUEST,
				     "the policies to merge do not match their digests");
	else
		error = merge(engine, request, edits);
	bundle_unref(edits.base);
	bundle_unref(edits.edited);
	return error;
}
