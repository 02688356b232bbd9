/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `handover`. */
#include "engine/request/handover.h"

#include "engine/shared/roster.h"
#include "engine/store/persist.h"
#include "engine/trust/managers.h"

/* Why the manager on that port cannot take over, or NULL. */
static const char *unfitness(const struct engine *engine, uint64_t guid)
{
	static const char *const absences[] = {
		[MANAGER_UNLISTED] = "does not use the shared store",
		[MANAGER_GONE] = "has stopped, or cannot reach the shared store",
		[MANAGER_BEHIND] = "is behind the shared store",
		[MANAGER_BUSY] = "is not a standby at the moment",
		[MANAGER_STANDS_BY] = NULL,
	};
	const struct decision *decision = decisions_find(engine->decisions, guid);
	const char *absence;

	if (guid == engine_settings(engine).sm_guid)
		return NULL;
	absence = absences[roster_presence(engine, guid)];
	if (absence)
		return absence;
	if (!decision || !decision->seen)
		return "is not on the fabric that the master sees";
	if (decision->status == PORT_ISOLATED)
		return "is isolated";
	return may_manage(engine->policy, claimant_of(decision->seen)) ?
		       NULL :
		       "is outside management, or is not cabled as the inventory says";
}

/* Without a name, it is the standby that asks, or else any. */
static void list_candidates(const struct engine *engine, const struct request *request,
			    const char *name, struct guids *guids)
{
	uint64_t asker = json_member_guid(request->body, "asker");

	if (!name && asker && request_was_forwarded(request)) {
		array_add(guids, asker);
		return;
	}
	roster_select(engine, name, guids);
	array_keep_if(guid, guids, name || *guid != engine_settings(engine).sm_guid);
}

static enum request_error choose(const struct engine *engine, struct request *request,
				 const char *name, const struct guids *candidates, uint64_t *chosen)
{
	if (candidates->failed)
		return request_fail(request, ERROR_NO_MEMORY, "out of memory");
	if (name && !candidates->count)
		return request_fail(request, ERROR_NO_STANDBY,
				    "no manager of the shared store is on \"%s\": `ibtenant "
				    "status` lists them",
				    name);
	if (name && candidates->count > 1)
		return request_fail(request, ERROR_BAD_REQUEST,
				    "\"%s\" stands for several managers: name one as `ibtenant "
				    "status` does",
				    name);
	array_for_each(guid, candidates) {
		*chosen = *guid;
		if (!unfitness(engine, *guid))
			return REQUEST_OK;
	}
	array_for_each(guid, candidates)
		request_fail(request, ERROR_NO_STANDBY,
			     "nothing was changed, as the manager on %s %s: see `ibtenant status`",
			     name_of_port(engine->policy, *guid).text, unfitness(engine, *guid));
	if (!candidates->count)
		request_fail(request, ERROR_NO_STANDBY,
			     "nothing was changed, as no other manager uses the shared store");
	return ERROR_NO_STANDBY;
}

static enum request_error check(struct engine *engine, struct request *request, uint64_t *chosen)
{
	const char *name = json_member_text(request->body, "to", NULL);
	struct guids candidates = { 0 };
	enum request_error error;

	if (!engine->shared)
		return request_fail(request, ERROR_NO_STORE,
				    "a handover needs a store that the managers share: run "
				    "`ibtenant activate --store URL` on each, or else stop OpenSM "
				    "on the master");
	if (!engine->backend->set_rank)
		return request_fail(request, ERROR_BAD_REQUEST,
				    "this subnet manager's priority cannot be set from here");
	if (!require_master(engine, request))
		return ERROR_NOT_MASTER;
	error = require_grants(engine, request);
	if (error)
		return error;
	list_candidates(engine, request, name, &candidates);
	error = choose(engine, request, name, &candidates, chosen);
	array_free(&candidates);
	return error;
}

enum request_error handle_handover(struct engine *engine, struct request *request)
{
	struct origin origin = request_origin(request, CAUSE_HANDOVER);
	uint64_t own = engine_settings(engine).sm_guid, chosen = 0;
	enum request_error error = check(engine, request, &chosen);

	if (error)
		return error;
	/* It has its rank already, and only a sweep holds the election. */
	if (chosen == engine->state.preferred && chosen != own)
		engine_request_sweep(engine);
	if (chosen != engine->state.preferred || chosen != own)
		record_event(engine->log, "handover", json_pack("{so}", "to", json_guid(chosen)),
			     &origin);
	engine->state.preferred = chosen;
	persist(engine, NULL);
	return request_answer(
		request, json_pack("{so so so sb}", "from", json_guid(own), "to", json_guid(chosen),
				   "name", json_text(name_of_port(engine->policy, chosen).text),
				   "changed", chosen != own));
}

enum request_error pack_handover(struct engine *engine, struct request *request)
{
	return request_answer(
		request, json_pack("{so}", "asker", json_guid(engine_settings(engine).sm_guid)));
}
