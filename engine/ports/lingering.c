/* SPDX-License-Identifier: BSD-2-Clause */
/* The list of lingering keys. */
#include "engine/ports/lingering.h"

#include "lib/base/text.h"
#include "engine/round/gate.h"
#include "plugin/subnet/subnet.h"

struct lingering lingering_all(const struct plugin *plugin)
{
	const struct buf *list = &plugin->state.notes.lingering;

	return (struct lingering){ BUF_ITEMS(list, struct lingering_key),
				   BUF_COUNT(list, struct lingering_key) };
}

struct lingering lingering_of(const struct plugin *plugin, uint64_t guid)
{
	struct lingering all = lingering_all(plugin);
	size_t first =
		lower_bound(&guid, all.keys, all.count, sizeof(*all.keys), port_notes_compare);
	size_t end = first;

	while (end < all.count && all.keys[end].guid == guid)
		end++;
	if (end == first)
		return (struct lingering){ 0 };
	return (struct lingering){ all.keys + first, end - first };
}

/* A list that has failed shuts the gate. */
static void note_key(struct plugin *plugin, struct lingering_key key)
{
	plugin->state_unsaved |= port_notes_add_lingering(&plugin->state.notes, key);
}

static void note_exposure(struct plugin *plugin, const struct tracked_port *port)
{
	plugin->state.notes.lingering.failed |= port->exposed.incomplete;
	for (size_t i = 0; i < port->exposed.count; i++) {
		uint16_t pkey = port->exposed.keys[i];
		bool passed = port->stuck &&
			      !gate_has_same_owner(port->exposed_under, plugin->policy, pkey);

		note_key(plugin, (struct lingering_key){ .guid = port->guid,
							 .switch_guid = port->switch_guid,
							 .switch_port = port->switch_port,
							 .pkey = pkey,
							 .passed = passed,
							 .witnessed = true });
	}
}

/* With a card that answers on it, the switch port is a tracked port's concern. */
static bool may_be_active_without_card(osm_opensm_t *osm, uint64_t switch_guid, uint8_t number)
{
	const osm_physp_t *edge = NULL, *card;
	bool active = switch_guid;
	osm_node_t *node;

	cl_plock_acquire(&osm->lock);
	node = osm_get_node_by_guid(&osm->subn, cl_hton64(switch_guid));
	if (node && node->discovery_count && number < osm_node_get_num_physp(node))
		edge = osm_node_get_physp_ptr(node, number);
	card = edge ? edge->p_remote_physp : NULL;
	if (edge)
		active = osm_physp_get_port_state(edge) >= IB_LINK_ARMED &&
			 !(card && subnet_find_port(osm, cl_ntoh64(card->port_guid)));
	cl_plock_release(&osm->lock);
	return active;
}

/* OpenSM takes down a link whose card has gone silent, but only at the end of the sweep. */
void lingering_note_lost_port(struct plugin *plugin, const struct tracked_port *port)
{
	if (may_be_active_without_card(plugin->osm, port->switch_guid, port->switch_port))
		note_exposure(plugin, port);
}

void lingering_note_unconfirmed_ports(struct plugin *plugin)
{
	for (size_t i = 0; i < plugin->ports.count; i++)
		if (!plugin->ports.items[i]->confirmed)
			note_exposure(plugin, plugin->ports.items[i]);
}

static const struct inventory_switch *first_missing_switch(const struct decisions *decisions)
{
	for (size_t i = 0; i < decisions->policy->switch_count; i++)
		if (!fabric_find_node(decisions->fabric, decisions->policy->switches[i].guid))
			return &decisions->policy->switches[i];
	return NULL;
}

void lingering_note_missing_switches(struct plugin *plugin)
{
	const struct decisions *decisions = plugin->decisions;
	const struct inventory_switch *missing = first_missing_switch(decisions);

	for (size_t i = 0; missing && i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];
		const struct inventory_port *port = decision->port;
		struct lingering_key key = { .guid = decision->guid, .pkey = PKEY_UNKNOWN };
		struct lingering known = lingering_of(plugin, key.guid);

		if (decision->seen || !port)
			continue;
		/* A port with no pin may be behind any switch. */
		key.switch_guid = port->at ? port->at->guid : missing->guid;
		key.switch_port = port->at_port;
		if (fabric_find_node(decisions->fabric, key.switch_guid))
			continue;
		key.waived = known.count && known.keys[0].waived;
		if (plugin->state.lapse)
			note_key(plugin, key);
		for (size_t k = 0; !known.count && k < decision->pkeys.count; k++) {
			key.pkey = decision->pkeys.keys[k];
			note_key(plugin, key);
		}
	}
}

bool lingering_is_as_left(const struct plugin *plugin, uint64_t guid, struct pkeys running)
{
	struct lingering left = lingering_of(plugin, guid);
	size_t matches = 0, witnessed = 0;

	for (size_t i = 0; i < left.count; i++) {
		witnessed += left.keys[i].witnessed;
		matches += left.keys[i].witnessed && pkeys_contain(running, left.keys[i].pkey);
	}
	return witnessed && matches == witnessed && matches == running.count;
}

void lingering_note_policy(struct plugin *plugin, const struct policy *next)
{
	struct lingering all = lingering_all(plugin);

	for (size_t i = 0; i < all.count; i++)
		all.keys[i].passed |= !gate_has_same_owner(plugin->policy, next, all.keys[i].pkey);
}

static void drop_if(struct plugin *plugin,
		    bool (*is_over)(struct plugin *plugin, const struct lingering_key *key))
{
	struct lingering all = lingering_all(plugin);
	size_t kept = 0;

	for (size_t i = 0; i < all.count; i++)
		if (!is_over(plugin, &all.keys[i]))
			all.keys[kept++] = all.keys[i];
	buf_truncate(&plugin->state.notes.lingering, kept * sizeof(*all.keys));
	plugin->state_unsaved |= kept < all.count;
}

/* A card has one cable. But one that turns up misplaced may only have copied the GUID. */
static bool is_back(struct plugin *plugin, const struct lingering_key *key)
{
	const struct tracked_port *port = ports_lookup(&plugin->ports, key->guid);

	return port && !port->withheld && !port->stuck && port->decision &&
	       (port->decision->status != PORT_MISPLACED || port->switch_guid == key->switch_guid);
}

void lingering_review(struct plugin *plugin, const struct decisions *before)
{
	struct lingering all;

	drop_if(plugin, is_back);
	all = lingering_all(plugin);
	for (size_t i = 0; i < all.count; i++) {
		struct lingering_key *key = &all.keys[i];
		const struct decision *decision = decisions_find(plugin->decisions, key->guid);
		const struct decision *old = before ? decisions_find(before, key->guid) : NULL;
		bool owed = !key->waived && key->pkey != PKEY_DEFAULT &&
			    !(decision && key->pkey != PKEY_UNKNOWN &&
			      pkeys_cover(decision->pkeys, key->pkey));

		key->concerned =
			owed && (!key->owed || (old && decision &&
						!pkeys_equivalent(old->pkeys, decision->pkeys)));
		key->owed = owed;
	}
}

static bool is_dead(struct plugin *plugin, const struct lingering_key *key)
{
	if (key->pkey == PKEY_DEFAULT && !policy_find_port(plugin->policy, key->guid))
		return true;
	return !may_be_active_without_card(plugin->osm, key->switch_guid, key->switch_port);
}

void lingering_drop_dead_links(struct plugin *plugin)
{
	drop_if(plugin, is_dead);
	plugin->state.notes.lingering.failed = false;
}

void lingering_forget(struct plugin *plugin)
{
	plugin->state_unsaved |= plugin->state.notes.lingering.length > 0;
	buf_free(&plugin->state.notes.lingering);
}

bool lingering_is_owing(const struct plugin *plugin, uint64_t guid)
{
	struct lingering keys = lingering_of(plugin, guid);

	for (size_t i = 0; i < keys.count; i++)
		if (keys.keys[i].owed)
			return true;
	return false;
}

size_t lingering_owing_ports(const struct plugin *plugin)
{
	struct lingering all = lingering_all(plugin);
	uint64_t last = 0;
	size_t count = 0;

	for (size_t i = 0; i < all.count; i++) {
		if (all.keys[i].owed && all.keys[i].guid != last) {
			last = all.keys[i].guid;
			count++;
		}
	}
	return count;
}

static void raise_cut_off(struct plugin *plugin, const struct lingering_key *key)
{
	const struct inventory_switch *named = policy_find_switch(plugin->policy, key->switch_guid);
	struct buf name = { 0 }, at = { 0 }, fix = { 0 };
	char guid[GUID_TEXT_SIZE];

	if (key->pkey == PKEY_UNKNOWN)
		buf_puts(&name, named ? named->name : guid_format(guid, key->switch_guid));
	else
		policy_port_name(plugin->policy, key->guid, &name);
	switch_port_name(plugin->policy, key->switch_guid, key->switch_port, &at);
	buf_printf(&fix,
		   "reconnect the switch; or make sure that it is down, and run `ibtenant waive %s "
		   "--reason TEXT`",
		   buf_text(&name));
	if (key->pkey == PKEY_UNKNOWN)
		alarm_raise(
			plugin, "cut_off", buf_text(&name), buf_text(&fix),
			"switch %s was out of reach when the ports were put in doubt, so nothing "
			"is known of its ports' keys, and their hosts get no new key",
			buf_text(&name));
	else
		alarm_raise(plugin, "cut_off", buf_text(&name), buf_text(&fix),
			    "%s at %s is out of reach and may still be using key 0x%04x, so its "
			    "host gets no new key, and that key gets no new member",
			    buf_text(&name), buf_text(&at), pkey_base(key->pkey));
	buf_free(&name);
	buf_free(&at);
	buf_free(&fix);
}

void lingering_review_alarms(struct plugin *plugin)
{
	struct lingering all = lingering_all(plugin);
	uint64_t last = 0;

	alarms_review(plugin, "cut_off");
	for (size_t i = 0; plugin->master && i < all.count; i++) {
		const struct lingering_key *key = &all.keys[i];

		if (key->owed && (key->guid != last || key->pkey == PKEY_UNKNOWN))
			raise_cut_off(plugin, key);
		if (key->owed && key->pkey != PKEY_UNKNOWN)
			last = key->guid;
	}
	alarms_settle(plugin, "cut_off");
}
