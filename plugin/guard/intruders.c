/* SPDX-License-Identifier: BSD-2-Clause */
/* Switches where the inventory has none, or has a host. */
#include <stdlib.h>

#include "engine/core/alarm.h"
#include "engine/core/feature.h"
#include "engine/ports/ports.h"
#include "plugin/core/plugin.h"
#include "plugin/subnet/withhold.h"

/* The ports of one switch on which an HCA has been seen since start-up. */
struct host_ports {
	cl_map_item_t item;
	bool had_hca[UINT8_MAX + 1];
};

struct intruders {
	struct plugin *plugin;
	cl_qmap_t host_ports; /* by the switch's GUID; only switches of the inventory */
	int64_t last_sweep;
	bool found; /* some switch was out of place at the last sweep */
};

static void *create(struct engine *engine)
{
	struct plugin *plugin = plugin_of(engine);
	struct intruders *self = calloc(1, sizeof(*self));

	if (self) {
		self->plugin = plugin;
		cl_qmap_init(&self->host_ports);
	}
	return self;
}

static void destroy(void *context)
{
	struct intruders *self = context;

	while (cl_qmap_count(&self->host_ports)) {
		cl_map_item_t *item = cl_qmap_head(&self->host_ports);

		cl_qmap_remove_item(&self->host_ports, item);
		free(item);
	}
	free(self);
}

static struct host_ports *host_ports_of(struct intruders *self, uint64_t guid)
{
	cl_map_item_t *item = cl_qmap_get(&self->host_ports, guid);
	struct host_ports *ports;

	if (item != cl_qmap_end(&self->host_ports))
		return (struct host_ports *)item;
	ports = calloc(1, sizeof(*ports));
	if (ports)
		cl_qmap_insert(&self->host_ports, guid, &ports->item);
	return ports;
}

static uint64_t node_guid(const osm_node_t *node)
{
	return cl_ntoh64(node->node_info.node_guid);
}

/* OpenSM turns enforcement off between switches, so a host could gain by posing as one. */
static bool guard_switch_link(struct intruders *self, osm_physp_t *end, bool had_hca)
{
	struct plugin *plugin = self->plugin;
	uint64_t here = node_guid(end->p_node), there = node_guid(end->p_remote_physp->p_node);
	bool known = policy_find_switch(plugin->engine.policy, there);
	bool barred =
		policy_port_at(plugin->engine.policy, here, end->port_num) || (had_hca && !known);
	char guid[GUID_TEXT_SIZE];
	struct buf at = { 0 };

	if (known && !barred)
		return false;
	self->found = true;
	guid_format(guid, there);
	switch_port_name(plugin->engine.policy, here, end->port_num, &at);
	if (barred) {
		alarm_raise(&plugin->engine, ALARM_FOREIGN_SWITCH, buf_text(&at),
			    "unplug it, or correct the inventory with `ibtenant enroll --update`",
			    "switch %s is on %s, a host's port, so that link is kept down", guid,
			    buf_text(&at));
		withhold_cable(plugin->osm, end);
	} else {
		alarm_warn(
			&plugin->engine, ALARM_FOREIGN_SWITCH, guid,
			"if it belongs here, run `ibtenant enroll --update`",
			"switch %s at %s is not in the inventory; links between switches are not "
			"enforced",
			guid, buf_text(&at));
	}
	buf_free(&at);
	return barred;
}

static bool guard_switch(struct intruders *self, osm_node_t *node)
{
	struct host_ports *ports = host_ports_of(self, node_guid(node));
	bool withheld = false;

	for (unsigned int number = 1; number < osm_node_get_num_physp(node); number++) {
		osm_physp_t *end = osm_node_get_physp_ptr(node, number);
		const osm_node_t *peer =
			end && end->p_remote_physp ? end->p_remote_physp->p_node : NULL;

		if (!peer || !peer->discovery_count)
			continue;
		if (osm_node_get_type(peer) == IB_NODE_TYPE_SWITCH)
			withheld |= guard_switch_link(self, end, ports && ports->had_hca[number]);
		else if (ports)
			ports->had_hca[number] = true;
	}
	return withheld;
}

static void guard_switches(struct intruders *self)
{
	struct plugin *plugin = self->plugin;
	bool withheld = false;

	self->found &= self->last_sweep == plugin->engine.phase_since;
	alarms_review(&plugin->engine, ALARM_FOREIGN_SWITCH);
	for (size_t i = 0; i < plugin->engine.policy->switch_count; i++) {
		osm_node_t *node = osm_get_node_by_guid(
			&plugin->osm->subn, cl_hton64(plugin->engine.policy->switches[i].guid));

		if (node && node->sw && node->discovery_count)
			withheld |= guard_switch(self, node);
	}
	if (withheld)
		withhold_unreachable(plugin->osm);
	/* A second look in one sweep no longer sees the links that the first one withheld. */
	if (self->last_sweep != plugin->engine.phase_since)
		alarms_settle(&plugin->engine, ALARM_FOREIGN_SWITCH);
	self->last_sweep = plugin->engine.phase_since;
}

static void discovered(void *context)
{
	struct intruders *self = context;

	cl_plock_excl_acquire(&self->plugin->osm->lock);
	guard_switches(self);
	cl_plock_release(&self->plugin->osm->lock);
}

static bool has_switch_in_its_place(const struct decision *decision, const struct fabric *fabric)
{
	const struct inventory_port *port = decision->port;
	const struct fabric_node *node;

	if ((decision->seen && decision->status != PORT_MISPLACED) || !port || !port->at)
		return false;
	node = fabric_find_node(fabric, port->at->guid);
	return node && port->at_port <= node->port_count && node->ports[port->at_port].peer &&
	       node->ports[port->at_port].peer->node->type == NODE_SWITCH;
}

static bool same_switches(const struct policy *a, const struct policy *b)
{
	for (size_t i = 0; i < a->switch_count; i++)
		if (!policy_find_switch(b, a->switches[i].guid))
			return false;
	return a->switch_count == b->switch_count;
}

/* An `apply` can change who the intruders are, and only a sweep can withhold a link. */
static bool tighten(void *context, const struct change *change)
{
	const struct intruders *self = context;
	struct plugin *plugin = self->plugin;
	const struct decisions *decisions = plugin->engine.decisions;
	bool look_again;

	if (change->in_sweep || !change->before || change->before == decisions)
		return true;
	look_again = self->found && !same_switches(change->before->policy, plugin->engine.policy);
	for (size_t i = 0; i < decisions->count && !look_again; i++)
		look_again = has_switch_in_its_place(&decisions->ports[i], decisions->fabric);
	if (look_again)
		engine_request_sweep(&plugin->engine);
	return true;
}

const struct feature intruders_feature = {
	.name = "guard against intruders",
	.create = create,
	.destroy = destroy,
	.discovered = discovered,
	.tighten = tighten,
};
