/* SPDX-License-Identifier: BSD-2-Clause */
/* The round that a request sets off, and what its reply says of it. */
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "engine/ports/health.h"
#include "engine/ports/lingering.h"
#include "engine/trust/mastership.h"
#include "engine/round/round.h"
#include "engine/request/request.h"
#include "plugin/subnet/subnet.h"

bool require_master(struct plugin *plugin, struct request *request)
{
	if (!plugin->master)
		request_fail(request, VERDICT_TROUBLE,
			     "this subnet manager is %s, not master: run this on the master's host",
			     plugin_role(plugin));
	else if (!mastership_prove(plugin) && plugin->state.lapse)
		request_fail(request, VERDICT_TROUBLE,
			     "nothing was changed, as another subnet manager has been master: see "
			     "`ibtenant status`");
	return plugin->master && !plugin->state.lapse;
}

/* Takes `problem`. */
static json_t *unconfirmed_to_json(const struct plugin *plugin, uint64_t guid, uint64_t switch_guid,
				   uint8_t switch_port, json_t *problem)
{
	struct buf name = { 0 }, at = { 0 };

	policy_port_name(plugin->policy, guid, &name);
	if (switch_guid)
		switch_port_name(plugin->policy, switch_guid, switch_port, &at);
	return json_pack("{so so so so}", "guid", json_guid(guid), "name", json_take_text(&name),
			 "at", switch_guid ? json_take_text(&at) : json_null(), "problem", problem);
}

/* Each returns how many ports it found that the request concerns. */
static size_t list_tracked(const struct plugin *plugin, bool whole_fabric, json_t *list)
{
	size_t found = 0;

	for (size_t i = 0; i < plugin->ports.touched_count; i++) {
		const struct tracked_port *port = plugin->ports.touched[i];
		struct buf problem = { 0 };

		if (port->confirmed || !(whole_fabric || port->changed))
			continue;
		found++;
		health_describe_problem(plugin, port, &problem);
		json_array_append_new(
			list, unconfirmed_to_json(plugin, port->guid, port->switch_guid,
						  port->switch_port, json_take_text(&problem)));
	}
	return found;
}

static size_t list_held(const struct plugin *plugin, json_t *list)
{
	const struct buf *holds = &plugin->state.notes.holds;
	size_t found = 0;

	for (size_t i = 0; i < BUF_COUNT(holds, struct hold); i++) {
		const struct tracked_port *port =
			ports_lookup(&plugin->ports, BUF_ITEMS(holds, struct hold)[i].guid);

		if (!port || !port->held_back)
			continue;
		found++;
		json_array_append_new(
			list, unconfirmed_to_json(plugin, port->guid, port->switch_guid,
						  port->switch_port,
						  json_string("it is held, and gets no new key")));
	}
	return found;
}

static size_t list_lingering(const struct plugin *plugin, bool whole_fabric, json_t *list)
{
	struct lingering all = lingering_all(plugin);
	uint64_t last = 0;
	size_t found = 0;

	for (size_t i = 0; i < all.count; i++) {
		const struct lingering_key *key = &all.keys[i];

		if (!(whole_fabric ? key->owed : key->concerned) || key->guid == last ||
		    ports_lookup(&plugin->ports, key->guid))
			continue;
		last = key->guid;
		found++;
		json_array_append_new(
			list,
			unconfirmed_to_json(plugin, key->guid, key->switch_guid, key->switch_port,
					    json_string("it is out of reach, and may still "
							"hold its old keys")));
	}
	return found;
}

enum verdict carry_out(struct plugin *plugin, struct request *request, const struct origin *origin,
		       bool whole_fabric)
{
	struct statistics *statistics = &plugin->statistics;
	uint64_t packets = smp_packets_sent(plugin->smp);
	json_t *unconfirmed = json_array();
	json_int_t changed = 0;
	bool failed;

	reconcile(plugin, origin, &request->diags);
	failed = list_tracked(plugin, whole_fabric, unconfirmed);
	failed |= list_held(plugin, unconfirmed) > 0;
	failed |= list_lingering(plugin, whole_fabric, unconfirmed) || request->diags.errors;
	for (size_t i = 0; i < plugin->ports.touched_count; i++)
		changed += plugin->ports.touched[i]->changed;
	if (!failed && (alarm_find(plugin, "unconfirmed") || alarm_find(plugin, "cut_off")))
		diag_warning(&request->diags, NOWHERE,
			     "ports that this change does not concern are not confirmed: see "
			     "`ibtenant status`");

	statistics->applies++;
	statistics->applies_failed += failed;
	statistics->last_apply_time = clock_monotonic() - request->began;
	statistics->apply_time += statistics->last_apply_time;
	request->result = json_pack(
		"{sI sb sI sI sI so so}", "generation", (json_int_t)plugin->state.generation,
		"changed", changed || request->generation != plugin->state.generation,
		"ports_changed", changed, "packets",
		(json_int_t)(smp_packets_sent(plugin->smp) - packets), "elapsed_us",
		(json_int_t)statistics->last_apply_time, "confirm_by",
		json_time(plugin->state.confirm_by), "unconfirmed", unconfirmed);
	return failed ? VERDICT_FINDING : VERDICT_FINE;
}
