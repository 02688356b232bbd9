/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers `status` and `ports`. */
#include <stdlib.h>

#include "lib/clock.h"
#include "lib/text.h"
#include "plugin/features.h"
#include "plugin/inbox.h"
#include "plugin/request.h"

static json_t *ports_summary(const struct plugin *plugin)
{
	json_int_t total = 0, assigned = 0, quarantined = 0, unconfirmed = 0, not_enforced = 0;

	for (size_t i = 0; plugin->master && i < plugin->ports.count; i++) {
		const struct tracked_port *port = plugin->ports.items[i];

		unconfirmed += !port->confirmed;
		not_enforced += !port->enforced;
		if (port->decision->seen->node->type == NODE_SWITCH)
			continue;
		total++;
		assigned += port->decision->status == PORT_ASSIGNED;
		quarantined += port_is_quarantined(port->decision->status);
	}
	return json_pack("{sI sI sI sI sI sI}", "total", total, "assigned", assigned, "unassigned",
			 total - assigned - quarantined, "quarantined", quarantined, "unconfirmed",
			 unconfirmed, "not_enforced", not_enforced);
}

static json_t *statistics_to_json(const struct statistics *counted)
{
	return json_pack("{sI sI sI sI sI sI sI sI sI so}", "applies", (json_int_t)counted->applies,
			 "applies_failed", (json_int_t)counted->applies_failed, "apply_us",
			 (json_int_t)counted->apply_time, "last_apply_us",
			 (json_int_t)counted->last_apply_time, "drifts",
			 (json_int_t)counted->drifts, "sweeps", (json_int_t)counted->sweeps,
			 "last_sweep_us", (json_int_t)counted->last_sweep_time, "last_sweep_own_us",
			 (json_int_t)counted->last_sweep_own_time, "last_readback_us",
			 (json_int_t)counted->last_readback_time, "last_verified",
			 json_time(counted->last_verified));
}

static json_t *alarms_to_json(const struct plugin *plugin, bool *healthy)
{
	json_t *array = json_array();
	struct buf alarms = { 0 };
	bool failed;

	alarms_list(plugin, &alarms);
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
	status = json_pack("{sI so so ss ss sI sb sb so sI sI so so so}", "generation",
			   (json_int_t)(state->in_force ? state->generation : 0), "digest",
			   digest_in_force(plugin), "policy_dir",
			   json_text(plugin->options.policy_dir), "role", plugin_role(plugin),
			   "phase", phases[plugin->phase], "waiting",
			   (json_int_t)inbox_waiting(plugin), "frozen", state->frozen, "healthy",
			   healthy, "confirm_by", json_time(state->confirm_by), "tenants", tenants,
			   "leases", leases, "ports", ports_summary(plugin), "alarms", alarms,
			   "statistics", statistics_to_json(&plugin->statistics));
	if (status)
		features_status(plugin, status);
	return status;
}

enum verdict handle_status(struct plugin *plugin, struct request *request)
{
	bool strict = json_is_true(json_object_get(request->body, "strict"));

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
