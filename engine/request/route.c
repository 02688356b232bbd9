/* SPDX-License-Identifier: BSD-2-Clause */
/* Which manager carries a request out, and what this one may carry out. */
#include "engine/request/route.h"

#include "engine/request/forward.h"
#include "engine/shared/commit.h"

/* OpenSM's defaults have a standby take over after 40 seconds. */
#define WAIT_FOR_MASTER (60 * SECOND)

enum route route_of(const struct engine *engine, const struct envelope *envelope, bool urgent)
{
	enum route route = envelope->kind->stays_here ? ROUTE_HERE : shared_route(engine, urgent);
	int64_t waited = engine_now(engine) - envelope->since;

	if (route == ROUTE_NOT_YET && (envelope->kind->effect == ONLY_ASKS ||
				       waited >= WAIT_FOR_MASTER || waited >= envelope->patience))
		return ROUTE_HERE;
	return route == ROUTE_MASTER && envelope->returned ? ROUTE_HERE : route;
}

/* With a shared store, a standby that changed its own policy would leave the one history. */
enum request_error route_handle_here(struct engine *engine, struct request *request)
{
	const struct request_kind *kind = request->kind;
	bool changes = kind->effect != ONLY_ASKS && !kind->stays_here;
	struct buf obstacle = { 0 };
	enum request_error error;

	if (changes && engine->shared && !engine_is_master(engine) && !kind->takes_away) {
		if (!commit_obstacle(engine, &obstacle))
			buf_puts(&obstacle, "the shared store or the master does not answer");
		error = request_fail(
			request, ERROR_NO_STORE,
			"nothing was changed, as this manager cannot pass the request to "
			"the master: %s",
			buf_text(&obstacle));
		buf_free(&obstacle);
		return error;
	}
	/* A restored store can bring back requests that were carried out long ago. */
	if (changes && !kind->takes_away && request_was_forwarded(request) &&
	    commit_awaits_operator(engine))
		return request_fail(
			request, ERROR_NO_STORE,
			"nothing was changed, as the shared store has been wiped or restored: "
			"run `ibtenant plan` and `ibtenant apply` on the master's host");
	error = kind->handle(engine, request);
	if (kind->effect == ONLY_ASKS)
		forward_qualify_answer(engine, request);
	if (changes && (request->wants_round || request->result))
		request->write = commit_demand(engine);
	if (request->write && !request->wants_round)
		commit_offer(engine);
	return error;
}
