/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds plans from what the ports really hold, and compares them with the reviewed one. */
#include "engine/request/review.h"

#include "engine/generation/generation.h"
#include "engine/ports/holds.h"
#include "engine/ports/ports.h"
#include "engine/request/keyless.h"
#include "engine/trust/mastership.h"
#include "policy/plan.h"

struct holdings ARRAY_OF(struct holding);

/*
 * An absent port with a hold is to have the default key alone. It is listed so, which also keeps
 * the plan the same when its link comes up.
 */
static void list_holdings(const struct engine *engine, bool vouches, struct holdings *holdings)
{
	static const uint16_t default_key = PKEY_DEFAULT;
	bool has_holds = holds_any(engine);

	for (size_t i = 0; has_holds && i < engine->ports.count; i++) {
		const struct tracked_port *port = engine->ports.items[i];

		array_add(holdings,
			  (struct holding){ port->guid, keyset_pkeys(&port->authorised) });
	}
	array_for_each(hold, &engine->state.notes.holds)
		if (!ports_lookup(&engine->ports, hold->guid) &&
		    (vouches || hold->kind != HOLD_IN_DOUBT))
			array_add(holdings, (struct holding){ hold->guid, { &default_key, 1 } });
	array_sort(holdings, compare_guids);
}

static json_t *build(struct engine *engine, const struct review *review, bool with_ports)
{
	struct decisions *before = engine_decisions(engine);
	struct holdings holdings = { 0 };
	json_t *plan = NULL;

	if (engine_is_master(engine))
		list_holdings(engine, review->vouches, &holdings);
	if (before && !holdings.failed)
		plan = (with_ports ? plan_build : plan_build_brief)(before, holdings.items,
								    holdings.count, review->after);
	decisions_unref(before);
	array_free(&holdings);
	return review->vouches ? keyless_warn(engine, review->after, plan) : plan;
}

json_t *review_plan(struct engine *engine, const struct review *review)
{
	return build(engine, review, true);
}

json_t *review_summary(struct engine *engine, const struct request *request,
		       const struct review *review)
{
	return build(engine, review, json_member_true(request->body, "ports"));
}

/* That is what a folder looks like in the middle of being copied. */
static bool deletes_most_tenants(struct engine *engine, const struct policy *next)
{
	size_t tenants = 0, ports = 0, assigned = 0;
	struct decisions *before;

	for (size_t i = 0; i < engine->policy->partition_count; i++) {
		const struct partition *old = &engine->policy->partitions[i];

		if (generation_deletes_tenant(old, next)) {
			tenants++;
			ports += old->member_count;
		}
	}
	if (tenants < 2)
		return false;
	before = engine_decisions(engine);
	for (size_t i = 0; before && i < before->count; i++) {
		const struct partition *tenant = before->ports[i].tenant;

		/* Jobs come and go, and a busy day must not switch this guard off. */
		assigned += before->ports[i].status == PORT_ASSIGNED && !(tenant && tenant->lease);
	}
	decisions_unref(before);
	return 2 * ports > assigned;
}

enum request_error review_check(struct engine *engine, struct request *request,
				const struct review *review, const json_t *plan)
{
	const char *reviewed = json_member_text(request->body, "plan", NULL);

	if (reviewed && !plan_id_is_whole(reviewed))
		return request_fail(
			request, ERROR_BAD_REQUEST,
			"'%.40s' is no plan ID, so nothing was applied: give all %d hex "
			"digits, as %s prints them",
			reviewed, PLAN_ID_LENGTH, review->preview);
	if (reviewed && !plan)
		return request_fail(request, ERROR_NO_MEMORY, "out of memory");
	if (reviewed && !json_member_is(plan, "id", reviewed))
		return request_fail(
			request, ERROR_STALE_PLAN,
			"plan %s is stale: the files, those in force, or what the change "
			"does to some port or lease is no longer as reviewed; nothing was "
			"applied, so run %s again",
			reviewed, review->preview);
	if (!reviewed && deletes_most_tenants(engine, review->after->policy))
		return request_fail(
			request, ERROR_NEEDS_PLAN,
			"these files delete several tenants and over half of the assigned ports, "
			"so nothing was applied: if that is meant, run %s and give its ID to "
			"--plan",
			review->preview);
	/* With a rival, the change only revokes, and that must not wait. */
	if (!reviewed && review->vouches && !mastership_is_contested(engine))
		return keyless_refuse(engine, review->after, request);
	return REQUEST_OK;
}
