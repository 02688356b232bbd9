/* SPDX-License-Identifier: BSD-2-Clause */
/* The round that a request sets off, and what its reply says of it. */
#include "engine/request/carry_out.h"

#include "engine/ports/health.h"
#include "engine/ports/lingering.h"
#include "engine/ports/ports.h"
#include "engine/round/round.h"
#include "engine/trust/mastership.h"

#define HELD "it is held, and gets no new key"

/* Takes `problem`. */
static json_t *unconfirmed_to_json(const struct engine *engine, uint64_t guid, uint64_t switch_guid,
				   uint8_t switch_port, json_t *problem)
{
	struct buf name = { 0 }, at = { 0 };

	policy_port_name(engine->policy, guid, &name);
	if (switch_guid)
		switch_port_name(engine->policy, switch_guid, switch_port, &at);
	return json_pack("{so so so so}", "guid", json_guid(guid), "name", json_take_text(&name),
			 "at", switch_guid ? json_take_text(&at) : json_null(), "problem", problem);
}

static json_t *tracked_to_json(const struct engine *engine, const struct tracked_port *port)
{
	struct buf problem = { 0 };

	health_describe_problem(engine, port, &problem);
	return unconfirmed_to_json(engine, port->guid, port->switch_guid, port->switch_port,
				   json_take_text(&problem));
}

/* Each returns how many ports it found that the request concerns. */
static size_t list_tracked(const struct engine *engine, struct request *request, json_t **list)
{
	size_t found = 0;

	for (size_t i = 0; i < engine->ports.touched_count; i++) {
		const struct tracked_port *port = engine->ports.touched[i];

		if (port->confirmed || !(request->round.whole_fabric || port->changed))
			continue;
		if (request->write && port->problem == PROBLEM_WAITS_FOR_COMMIT &&
		    array_add(&request->awaiting, port->guid))
			continue;
		found++;
		*list = json_append(*list, tracked_to_json(engine, port));
	}
	return found;
}

static size_t list_held(const struct engine *engine, json_t **list)
{
	size_t found = 0;

	array_for_each(hold, &engine->state.notes.holds) {
		const struct tracked_port *port = ports_lookup(&engine->ports, hold->guid);

		if (!port || !port->held_back)
			continue;
		found++;
		*list = json_append(*list,
				    unconfirmed_to_json(engine, port->guid, port->switch_guid,
							port->switch_port, json_string(HELD)));
	}
	return found;
}

static size_t list_lingering(const struct engine *engine, bool whole_fabric, json_t **list)
{
	struct lingering all = lingering_all(engine);
	uint64_t last = 0;
	size_t found = 0;

	for (size_t i = 0; i < all.count; i++) {
		const struct lingering_key *key = &all.keys[i];
		const struct tracked_port *port = ports_lookup(&engine->ports, key->guid);
		const char *problem =
			port ? "it is seen elsewhere now, but this link is out of reach, "
			       "and may still hold its old keys" :
			       "it is out of reach, and may still hold its old keys";

		/* list_tracked() has the ports that are not confirmed where they are now. */
		if (!(whole_fabric ? key->owed : key->concerned) || key->guid == last ||
		    (port && !port->confirmed))
			continue;
		last = key->guid;
		found++;
		*list = json_append(*list,
				    unconfirmed_to_json(engine, key->guid, key->switch_guid,
							key->switch_port, json_string(problem)));
	}
	return found;
}

static bool any_port_is_unconfirmed(const struct engine *engine)
{
	for (size_t i = 0; i < engine->ports.touched_count; i++)
		if (!engine->ports.touched[i]->confirmed)
			return true;
	return lingering_owing_ports(engine);
}

void carry_out_begin(struct engine *engine, struct request *request)
{
	request->packets = engine->backend->packets_sent(engine);
	round_start(engine, &request->round.origin, &request->diags);
}

static void set_result(struct engine *engine, struct request *request, json_t *unconfirmed)
{
	json_int_t changed = 0;

	for (size_t i = 0; i < engine->ports.touched_count; i++)
		changed += engine->ports.touched[i]->changed;
	request->result = json_pack(
		"{sI sb sI sI sI so so}", "generation", (json_int_t)engine->state.generation,
		"changed", changed || request->generation != engine->state.generation,
		"ports_changed", changed, "packets",
		(json_int_t)(engine->backend->packets_sent(engine) - request->packets),
		"elapsed_us", (json_int_t)engine->statistics.last_apply_time, "confirm_by",
		json_time(engine->state.confirm_by), "unconfirmed", unconfirmed);
	json_object_update_new(request->result, request->round.more_result);
	request->round.more_result = NULL;
}

enum request_error carry_out_end(struct engine *engine, struct request *request)
{
	struct statistics *statistics = &engine->statistics;
	const struct round_wish *wish = &request->round;
	json_t *unconfirmed = json_array();
	enum request_error error;
	bool failed;

	failed = list_tracked(engine, request, &unconfirmed);
	failed |= list_held(engine, &unconfirmed) > 0;
	failed |= list_lingering(engine, wish->whole_fabric, &unconfirmed) || request->diags.errors;
	if (!failed && !request->awaiting.count && any_port_is_unconfirmed(engine))
		diag_warning(&request->diags, NOWHERE,
			     "ports that this change does not concern are not confirmed: see "
			     "`ibtenant status`");
	statistics->applies++;
	statistics->applies_failed += failed;
	statistics->last_apply_time = engine_now(engine) - request->began;
	statistics->apply_time += statistics->last_apply_time;
	set_result(engine, request, unconfirmed);

	error = wish->conclude ? wish->conclude(engine, request) : REQUEST_OK;
	if (error || !failed)
		return error;
	return mastership_is_contested(engine) ? ERROR_CONTESTED : ERROR_UNCONFIRMED;
}

bool carry_out_late(struct engine *engine, struct request *request)
{
	json_t *list = json_object_get(request->result, "unconfirmed");
	bool confirmed = true;

	array_for_each(guid, &request->awaiting) {
		const struct tracked_port *port =
			engine_is_master(engine) ? ports_lookup(&engine->ports, *guid) : NULL;

		if (port && port->confirmed && !port_notes_hold(&engine->state.notes, *guid))
			continue;
		confirmed = false;
		if (port && !port->confirmed)
			json_array_append_new(list, tracked_to_json(engine, port));
		else
			json_array_append_new(
				list, unconfirmed_to_json(
					      engine, *guid, 0, 0,
					      json_string(port ? HELD : "it has left our sight")));
	}
	return confirmed;
}
