/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `status` and `ports`. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "engine/core/features.h"
#include "engine/generation/files.h"
#include "engine/ports/holds.h"
#include "engine/request/inbox.h"
#include "engine/ports/lingering.h"
#include "engine/trust/mastership.h"
#include "engine/request/request.h"

static json_t *ports_summary(const struct plugin *plugin)
{
	json_int_t total = 0, assigned = 0, quarantined = 0, unconfirmed = 0, not_enforced = 0;
	json_int_t held = 0, in_doubt = 0;

	if (plugin->master) {
		held = (json_int_t)port_notes_held(&plugin->state.notes);
		in_doubt = (json_int_t)port_notes_count(&plugin->state.notes, HOLD_IN_DOUBT);
		unconfirmed = (json_int_t)lingering_owing_ports(plugin);
	}
	for (size_t i = 0; plugin->master && i < plugin->ports.count; i++) {
		const struct tracked_port *port = plugin->ports.items[i];

		unconfirmed += !port->confirmed && !lingering_is_owing(plugin, port->guid);
		not_enforced += !port->enforced;
		if (port->decision->seen->node->type == NODE_SWITCH)
			continue;
		total++;
		assigned += port->decision->status == PORT_ASSIGNED;
		quarantined += port_is_quarantined(port->decision->status);
	}
	return json_pack("{sI sI sI sI sI sI sI sI}", "total", total, "assigned", assigned,
			 "unassigned", total - assigned - quarantined, "quarantined", quarantined,
			 "unconfirmed", unconfirmed, "not_enforced", not_enforced, "held", held,
			 "in_doubt", in_doubt);
}

static json_t *statistics_to_json(const struct statistics *counted)
{
	return json_pack(
		"{sI sI sI sI sI sI sI sI sI sI so}", "applies", (json_int_t)counted->applies,
		"applies_failed", (json_int_t)counted->applies_failed, "apply_us",
		(json_int_t)counted->apply_time, "last_apply_us",
		(json_int_t)counted->last_apply_time, "drifts", (json_int_t)counted->drifts,
		"sweeps", (json_int_t)counted->sweeps, "last_sweep_us",
		(json_int_t)counted->last_sweep_time, "last_sweep_own_us",
		(json_int_t)counted->last_sweep_own_time, "last_readback_us",
		(json_int_t)counted->last_readback_time, "readbacks",
		(json_int_t)counted->readbacks, "last_verified", json_time(counted->last_verified));
}

/* Every start passes through this state, so it is shown and not recorded. */
static void add_if_not_watching(const struct plugin *plugin, struct buf *alarms)
{
	struct alarm alarm = {
		.kind = "not_watching",
		.subject = "",
		.message =
			"OpenSM is still finding out whether it is master, so nothing is known of "
			"the ports",
		.fix = "wait for its sweep; if this lasts, check this host's link to the fabric",
		.since = plugin->phase_since ?
				 clock_wall() - (clock_monotonic() - plugin->phase_since) :
				 clock_wall(),
	};

	if (strcmp(plugin_role(plugin), "discovering") == 0 ||
	    (plugin->master && plugin->state.lapse))
		buf_add(alarms, &alarm, sizeof(alarm));
}

static json_t *alarms_to_json(const struct plugin *plugin, bool *healthy)
{
	json_t *array = json_array();
	struct buf alarms = { 0 };
	bool failed;

	alarms_list(plugin, &alarms);
	add_if_not_watching(plugin, &alarms);
	failed = alarms.failed;
	*healthy = true;
	for (size_t i = 0; i < BUF_COUNT(&alarms, struct alarm); i++) {
		const struct alarm *alarm = &BUF_ITEMS(&alarms, struct alarm)[i];

		*healthy &= alarm->warning;
		failed |= json_array_append_new(array, alarm_to_json(alarm)) != 0;
	}
	buf_free(&alarms);
	if (!failed)
		return array;
	json_decref(array);
	return NULL;
}

static json_t *digest_in_force(const struct plugin *plugin)
{
	return json_text(plugin->state.in_force ? plugin->state.in_force->digest : NULL);
}

json_t *plugin_status(struct plugin *plugin)
{
	static const char *const phases[] = { "idle", "discovering", "configuring" };
	const struct stored_state *state = &plugin->state;
	json_int_t tenants = 0, leases = 0;
	bool healthy;
	json_t *alarms = alarms_to_json(plugin, &healthy), *status;

	for (size_t i = 0; i < plugin->policy->partition_count; i++) {
		const struct partition *partition = &plugin->policy->partitions[i];

		leases += partition->lease != NULL;
		tenants += partition->kind == PARTITION_TENANT && !partition->lease;
	}
	status = json_pack(
		"{sI so so ss ss sI sb sb sb so sI sI so so so}", "generation",
		(json_int_t)(state->in_force ? state->generation : 0), "digest",
		digest_in_force(plugin), "policy_dir", json_text(plugin->options.policy_dir),
		"role", plugin_role(plugin), "phase", phases[plugin->phase], "waiting",
		(json_int_t)inbox_waiting(plugin), "frozen", plugin->master && holds_any(plugin),
		"unapplied", files_are_unapplied(plugin), "healthy", healthy, "confirm_by",
		json_time(state->confirm_by), "tenants", tenants, "leases", leases, "ports",
		ports_summary(plugin), "alarms", alarms, "statistics",
		statistics_to_json(&plugin->statistics));
	if (status)
		features_status(plugin, status);
	return status;
}

enum verdict handle_status(struct plugin *plugin, struct request *request)
{
	bool strict = json_is_true(json_object_get(request->body, "strict"));

	files_look(plugin);
	if (plugin_may_write(plugin))
		mastership_prove(plugin);
	/* A standby takes its first policy, and compares each with the fabric, only in a tick. */
	if (plugin->state.standby) {
		files_tick(plugin, clock_monotonic());
		features_tick(plugin, clock_monotonic());
	}
	request->result = plugin_status(plugin);
	if (!request->result)
		return request_fail(request, VERDICT_TROUBLE, "out of memory");
	if (!json_is_true(json_object_get(request->result, "healthy")) ||
	    (strict && alarm_find(plugin, "not_enforced")))
		return VERDICT_FINDING;
	return VERDICT_FINE;
}

enum verdict handle_ports(struct plugin *plugin, struct request *request)
{
	struct view *view = ports_view(plugin);
	json_t *ports = json_array();
	bool failed = !view;

	for (size_t i = 0; !failed && i < view->port_count; i++)
		failed = json_array_append_new(ports, view_port_to_json(view, &view->ports[i]));
	if (!failed)
		request->result =
			json_pack("{sI so ss so sO}", "generation", (json_int_t)view->generation,
				  "digest", digest_in_force(plugin), "role", plugin_role(plugin),
				  "sm_guid", json_guid(view->sm_guid), "ports", ports);
	json_decref(ports);
	view_free(view);
	return request->result ? VERDICT_FINE :
				 request_fail(request, VERDICT_TROUBLE, "out of memory");
}
