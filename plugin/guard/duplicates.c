/* SPDX-License-Identifier: BSD-2-Clause */
/* A watchdog for duplicate GUIDs, with which OpenSM repeats its discovery for ever, in silence. */
#include <stdlib.h>

#include "engine/core/alarm.h"
#include "engine/core/feature.h"
#include "engine/ports/ports.h"
#include "mad/port_info.h"
#include "plugin/guard/sightings.h"

/* Discovery is overdue after this long. A search that finds no twins only costs packets. */
#define PATIENCE SECOND
#define PATIENCE_PER_NODE MILLISECOND
/* The watchdog rests this many times as long as a search took. */
#define REST 10

struct disabled_port {
	uint64_t switch_guid;
	uint8_t number;
	bool in_this_discovery; /* which may have read the port before that */
};

struct duplicates {
	struct plugin *plugin;
	int64_t next_search;
	struct ARRAY_OF(struct disabled_port) disabled;
};

static void *create(struct engine *engine)
{
	struct plugin *plugin = plugin_of(engine);
	struct duplicates *self = calloc(1, sizeof(*self));

	if (self)
		self->plugin = plugin;
	return self;
}

static void destroy(void *context)
{
	struct duplicates *self = context;

	array_free(&self->disabled);
	free(self);
}

/* HCAs are told apart by their port's GUID. */
static int compare_by_port(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	if (a->guid != b->guid)
		return COMPARE(a->guid, b->guid);
	return COMPARE(a->is_switch ? a->port : 0, b->is_switch ? b->port : 0);
}

/* OpenSM stumbles just the same over two HCAs that share only their node's GUID. */
static int compare_by_node(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return a->node_guid != b->node_guid ? COMPARE(a->node_guid, b->node_guid) :
					      COMPARE(a->port, b->port);
}

static int compare_by_place(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return a->switch_guid != b->switch_guid ? COMPARE(a->switch_guid, b->switch_guid) :
						  COMPARE(a->switch_port, b->switch_port);
}

/* By its pin, or failing that by where it was at the last sweep. */
static bool is_at_home(const struct plugin *plugin, const struct sighting *sighting)
{
	const struct inventory_port *port = policy_find_port(plugin->engine.policy, sighting->guid);
	const struct fabric *fabric =
		plugin->engine.decisions ? plugin->engine.decisions->fabric : NULL;
	const struct fabric_node *node =
		fabric ? fabric_find_node(fabric, sighting->node_guid) : NULL;
	const struct fabric_port *was;

	if (port && port->at)
		return port->at->guid == sighting->switch_guid &&
		       port->at_port == sighting->switch_port;
	was = node && sighting->port <= node->port_count ? node->ports[sighting->port].peer : NULL;
	return was && was->node->guid == sighting->switch_guid &&
	       was->number == sighting->switch_port;
}

static void raise_disabled(struct plugin *plugin, struct disabled_port port)
{
	struct buf at = { 0 };

	switch_port_name(plugin->engine.policy, port.switch_guid, port.number, &at);
	alarm_raise(&plugin->engine, ALARM_PORT_DISABLED, buf_text(&at),
		    "remove the card, then enable the port with `ibportstate`",
		    "%s was disabled, as the card on it had a duplicate GUID", buf_text(&at));
	buf_free(&at);
}

static void disable_strays(struct duplicates *self, const struct sighting *twins, size_t count)
{
	struct plugin *plugin = self->plugin;
	size_t at_home = 0;

	for (size_t i = 0; i < count; i++)
		at_home += is_at_home(plugin, &twins[i]);
	for (size_t i = 0; at_home == 1 && i < count; i++) {
		struct disabled_port port = { twins[i].switch_guid, twins[i].switch_port, true };

		if (is_at_home(plugin, &twins[i]) || twins[i].toward_manager ||
		    !disable_switch_port(plugin->smp, &twins[i].to_switch, port.number))
			continue;
		array_add(&self->disabled, port);
		raise_disabled(plugin, port);
		/* The discovery under way may have seen the port while it was up. */
		engine_request_sweep(&plugin->engine);
	}
}

/* A manager that has yet to finish a discovery may be about to find that another is master. */
static bool is_master(struct engine *engine)
{
	return engine_is_master(engine) && engine->backend->sm_state(engine) == SM_MASTER;
}

static void report_twins(struct duplicates *self, uint64_t guid, struct sighting *twins,
			 size_t count, bool seen_before)
{
	struct plugin *plugin = self->plugin;
	struct buf name = { 0 }, places = { 0 };
	char text[GUID_TEXT_SIZE];

	qsort(twins, count, sizeof(*twins), compare_by_place);
	for (size_t i = 0; i < count; i++) {
		buf_puts(&places, i ? " and " : "");
		switch_port_name(plugin->engine.policy, twins[i].switch_guid, twins[i].switch_port,
				 &places);
		buf_puts(&places, is_at_home(plugin, &twins[i]) ? " (its place)" : "");
	}
	policy_port_name(plugin->engine.policy, twins[0].guid, &name);
	plugin->engine.discovery_blocked = true;
	alarm_raise(&plugin->engine, ALARM_DUPLICATE_GUID, guid_format(text, guid),
		    "unplug or disable the port that is not its place; with "
		    "osmtenant.duplicates=disable, a running master does that itself",
		    "duplicate GUID %s (%s) answers on %s; no change can land until one is gone",
		    text, buf_text(&name), buf_text(&places));
	buf_free(&name);
	buf_free(&places);

	/* A cable that moves during one search looks like a twin. */
	if (plugin->engine.options.disable_duplicates && seen_before && is_master(&plugin->engine))
		disable_strays(self, twins, count);
}

static void find_twins(struct duplicates *self, struct sightings *sightings,
		       int (*compare)(const void *, const void *), bool seen_before)
{
	struct sighting *all = sightings->items;
	size_t count = sightings->count, end;

	array_sort(sightings, compare);
	for (size_t first = 0; first < count; first = end) {
		bool reported = compare == compare_by_node;

		for (end = first + 1; end < count && !compare(&all[first], &all[end]); end++)
			reported &= all[first].guid == all[end].guid;
		if (end - first > 1 && !reported)
			report_twins(self,
				     compare == compare_by_node ? all[first].node_guid :
								  all[first].guid,
				     &all[first], end - first, seen_before);
	}
}

static bool discovery_is_overdue(struct plugin *plugin, int64_t now)
{
	int64_t nodes;

	if (plugin->engine.phase != PHASE_DISCOVERING ||
	    now - plugin->engine.phase_since < PATIENCE)
		return false;
	cl_plock_acquire(&plugin->osm->lock);
	nodes = cl_qmap_count(&plugin->osm->subn.node_guid_tbl);
	cl_plock_release(&plugin->osm->lock);
	return now - plugin->engine.phase_since >= PATIENCE + nodes * PATIENCE_PER_NODE;
}

static void tick(void *context, int64_t now)
{
	struct duplicates *self = context;
	struct plugin *plugin = self->plugin;
	bool seen_before = plugin->engine.discovery_blocked;
	struct sightings sightings = { 0 };

	if (now < self->next_search || !discovery_is_overdue(plugin, now))
		return;
	sightings_collect(plugin, &sightings);
	if (!sightings.failed) {
		plugin->engine.discovery_blocked = false;
		alarms_review(&plugin->engine, ALARM_DUPLICATE_GUID);
		find_twins(self, &sightings, compare_by_port, seen_before);
		find_twins(self, &sightings, compare_by_node, seen_before);
		alarms_settle(&plugin->engine, ALARM_DUPLICATE_GUID);
	}
	array_free(&sightings);
	self->next_search = clock_monotonic() + SECOND / 2 + REST * (clock_monotonic() - now);
}

static bool is_still_disabled(osm_opensm_t *osm, struct disabled_port port)
{
	osm_node_t *node = osm_get_node_by_guid(&osm->subn, cl_hton64(port.switch_guid));
	const osm_physp_t *physp = node && port.number < osm_node_get_num_physp(node) ?
					   osm_node_get_physp_ptr(node, port.number) :
					   NULL;

	return physp &&
	       ib_port_info_get_port_phys_state(&physp->port_info) == IB_PORT_PHYS_STATE_DISABLED;
}

static void discovered(void *context)
{
	struct duplicates *self = context;
	struct plugin *plugin = self->plugin;

	plugin->engine.discovery_blocked = false;
	alarms_clear(&plugin->engine, ALARM_DUPLICATE_GUID);

	alarms_review(&plugin->engine, ALARM_PORT_DISABLED);
	cl_plock_acquire(&plugin->osm->lock);
	array_keep_if(port, &self->disabled,
		      port->in_this_discovery || is_still_disabled(plugin->osm, *port));
	array_for_each(port, &self->disabled) {
		port->in_this_discovery = false;
		raise_disabled(plugin, *port);
	}
	cl_plock_release(&plugin->osm->lock);
	alarms_settle(&plugin->engine, ALARM_PORT_DISABLED);
}

const struct feature duplicates_feature = {
	.name = "watchdog for duplicate GUIDs",
	.create = create,
	.destroy = destroy,
	.discovered = discovered,
	.tick = tick,
};
