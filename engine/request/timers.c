/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs timers as requests that have no principal. */
#include "engine/request/timers.h"

#include "engine/core/error.h"
#include "engine/generation/generation.h"
#include "engine/generation/leases.h"
#include "engine/generation/source.h"
#include "engine/request/deferred.h"
#include "engine/request/edit.h"
#include "engine/request/inbox.h"
#include "engine/request/request.h"
#include "engine/request/rollback.h"
#include "engine/shared/commit.h"
#include "engine/shared/shared.h"

void roll_back_if_overdue(struct engine *engine)
{
	/* Without the epoch, we cannot know that nobody has confirmed the change elsewhere. */
	if (engine_may_start_round(engine) && generation_confirmation_overdue(engine) &&
	    !deferred_has_trial(engine) && commit_standing(engine) != STANDING_NO_EPOCH)
		inbox_run_timer(engine, handle_overdue_trial);
}

static enum request_error handle_expiry(struct engine *engine, struct request *request)
{
	enum request_error error = REQUEST_OK;
	struct tenants expired = { 0 };

	leases_list_expired(engine, &expired);
	if (expired.count)
		error = edit_remove(engine, request, &lease_source, &expired, "expire");
	array_free(&expired);
	return error;
}

void end_expired_leases(struct engine *engine)
{
	if (engine_may_start_round(engine) && shared_route(engine, true) == ROUTE_HERE)
		inbox_run_timer(engine, handle_expiry);
}
