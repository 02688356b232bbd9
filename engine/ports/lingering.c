/* SPDX-License-Identifier: BSD-2-Clause */
/* The list of lingering keys. */
#include "engine/ports/lingering.h"

#include "engine/core/alarm.h"
#include "engine/ports/hit.h"
#include "engine/ports/misplaced.h"
#include "engine/ports/ports.h"
#include "lib/base/keyed.h"

struct lingering lingering_all(const struct engine *engine)
{
	const struct lingering_keys *list = &engine->state.notes.lingering;

	return (struct lingering){ list->items, list->count };
}

struct lingering lingering_of(const struct engine *engine, uint64_t guid)
{
	struct lingering all = lingering_all(engine);
	size_t first = lower_bound(&guid, all.keys, all.count, sizeof(*all.keys), compare_guids);
	size_t end = first;

	while (end < all.count && all.keys[end].guid == guid)
		end++;
	if (end == first)
		return (struct lingering){ 0 };
	return (struct lingering){ all.keys + first, end - first };
}

/* A list that has failed shuts the gate. */
static void note_exposure(const struct engine *engine, const struct tracked_port *port,
			  struct port_notes *notes)
{
	struct lingering_key key = { .guid = port->guid,
				     .switch_guid = port->switch_guid,
				     .switch_port = port->switch_port,
				     .pkey = PKEY_UNKNOWN };

	notes->lingering.failed |= port->exposed.incomplete;
	if (port->stuck && !port->edge_read)
		port_notes_add_lingering(notes, key);
	/* As in the gate, what only a stuck HCA holds blocks its host and new members. */
	for (size_t i = 0; port->stuck && i < port->last_read.count; i++) {
		key.pkey = port->last_read.keys[i];
		if (!pkeys_cover(keyset_pkeys(&port->exposed), key.pkey))
			port_notes_add_lingering(notes, key);
	}
	key.witnessed = true;
	for (size_t i = 0; i < port->exposed.count; i++) {
		key.pkey = port->exposed.keys[i];
		key.passed = port->stuck &&
			     !pkey_has_same_owner(port->exposed_under, engine->policy, key.pkey);
		port_notes_add_lingering(notes, key);
	}
}

/* A subnet manager takes down a link whose HCA has gone silent, but only as its sweep ends. */
void lingering_note_lost_port(struct engine *engine, const struct tracked_port *port)
{
	if (engine->backend->edge_is_orphaned(engine, port->switch_guid, port->switch_port))
		note_exposure(engine, port, &engine->state.notes);
}

void lingering_note_unconfirmed_ports(struct engine *engine)
{
	for (size_t i = 0; i < engine->ports.count; i++)
		if (!engine->ports.items[i]->confirmed)
			note_exposure(engine, engine->ports.items[i], &engine->state.notes);
}

void lingering_foresee(const struct engine *engine, const struct tracked_port *port,
		       struct port_notes *notes)
{
	struct pkeys decided = keyset_pkeys(&port->decided), exposed = keyset_pkeys(&port->exposed);
	struct lingering_key key = { .guid = port->guid,
				     .switch_guid = port->switch_guid,
				     .switch_port = port->switch_port };

	if (port->stuck) {
		note_exposure(engine, port, notes);
		return;
	}
	if (pkeys_cover_all(decided, exposed))
		return;
	/* It may have its old keys, or its new ones by then. */
	for (size_t i = 0; i < exposed.count + decided.count; i++) {
		key.pkey = i < exposed.count ? exposed.keys[i] : decided.keys[i - exposed.count];
		key.passed = !pkeys_cover(decided, key.pkey);
		port_notes_add_lingering(notes, key);
	}
}

static const struct inventory_switch *first_missing_switch(const struct decisions *decisions)
{
	for (size_t i = 0; i < decisions->policy->switch_count; i++)
		if (!fabric_find_node(decisions->fabric, decisions->policy->switches[i].guid))
			return &decisions->policy->switches[i];
	return NULL;
}

void lingering_note_missing_switches(struct engine *engine)
{
	const struct decisions *decisions = engine->decisions;
	const struct inventory_switch *missing = first_missing_switch(decisions);

	for (size_t i = 0; missing && i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];
		const struct inventory_port *port = decision->port;
		struct lingering_key key = { .guid = decision->guid, .pkey = PKEY_UNKNOWN };
		struct lingering known = lingering_of(engine, key.guid);

		if (decision->seen || !port)
			continue;
		/* A port with no pin may be behind any switch. */
		key.switch_guid = port->at ? port->at->guid : missing->guid;
		key.switch_port = port->at_port;
		if (fabric_find_node(decisions->fabric, key.switch_guid))
			continue;
		key.waived = known.count && known.keys[0].waived;
		if (engine->state.lapse)
			port_notes_add_lingering(&engine->state.notes, key);
		for (size_t k = 0; !known.count && k < decision->pkeys.count; k++) {
			key.pkey = decision->pkeys.keys[k];
			port_notes_add_lingering(&engine->state.notes, key);
		}
	}
}

bool lingering_is_as_left(const struct engine *engine, uint64_t guid, struct pkeys running)
{
	struct lingering left = lingering_of(engine, guid);
	size_t matches = 0, witnessed = 0;

	for (size_t i = 0; i < left.count; i++) {
		witnessed += left.keys[i].witnessed;
		matches += left.keys[i].witnessed && pkeys_contain(running, left.keys[i].pkey);
	}
	return witnessed && matches == witnessed && matches == running.count;
}

void lingering_note_policy(struct engine *engine, const struct policy *next)
{
	struct lingering all = lingering_all(engine);

	for (size_t i = 0; i < all.count; i++)
		all.keys[i].passed |= !pkey_has_same_owner(engine->policy, next, all.keys[i].pkey);
}

/* An HCA has one cable. But one that turns up misplaced may only have copied the GUID. */
static bool is_back(struct engine *engine, const struct lingering_key *key)
{
	const struct tracked_port *port = ports_lookup(&engine->ports, key->guid);

	return port && !port->withheld && !port->stuck && port->decision &&
	       (port->decision->status != PORT_MISPLACED || port->switch_guid == key->switch_guid);
}

/* The decision for an absent port takes it to be on its pin. `decision` may be NULL. */
static bool is_still_given(const struct lingering_key *key, const struct decision *decision)
{
	const struct inventory_port *port = decision ? decision->port : NULL;

	if (port && port->at && !decision->seen &&
	    (port->at->guid != key->switch_guid || port->at_port != key->switch_port))
		return false;
	return decision && key->pkey != PKEY_UNKNOWN && pkeys_cover(decision->pkeys, key->pkey);
}

void lingering_review(struct engine *engine, const struct decisions *before)
{
	struct lingering all;

	array_keep_if(key, &engine->state.notes.lingering, !is_back(engine, key));
	all = lingering_all(engine);
	for (size_t i = 0; i < all.count; i++) {
		struct lingering_key *key = &all.keys[i];
		const struct decision *decision = decisions_find(engine->decisions, key->guid);
		const struct decision *old = before ? decisions_find(before, key->guid) : NULL;
		bool owed =
			!key->waived && key->pkey != PKEY_DEFAULT && !is_still_given(key, decision);

		key->concerned =
			owed && (!key->owed || (old && decision &&
						!pkeys_equivalent(old->pkeys, decision->pkeys)));
		key->owed = owed;
	}
}

static bool is_dead(struct engine *engine, const struct lingering_key *key)
{
	if (key->pkey == PKEY_DEFAULT && !policy_find_port(engine->policy, key->guid))
		return true;
	/* A port with no pin may be behind any switch that is missing. */
	if (key->switch_guid && !key->switch_port)
		return engine_is_master(engine) && !first_missing_switch(engine->decisions);
	return !engine->backend->edge_is_orphaned(engine, key->switch_guid, key->switch_port);
}

void lingering_drop_dead_links(struct engine *engine)
{
	array_keep_if(key, &engine->state.notes.lingering, !is_dead(engine, key));
	engine->state.notes.lingering.failed = false;
}

void lingering_forget(struct engine *engine)
{
	array_free(&engine->state.notes.lingering);
}

bool lingering_is_owing(const struct engine *engine, uint64_t guid)
{
	struct lingering keys = lingering_of(engine, guid);

	for (size_t i = 0; i < keys.count; i++)
		if (keys.keys[i].owed)
			return true;
	return false;
}

size_t lingering_owing_ports(const struct engine *engine)
{
	struct lingering all = lingering_all(engine);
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

/* `owed` has one key of each port that owes any behind one switch. */
static void raise_cut_off(struct engine *engine, const struct keyed *owed, size_t count)
{
	const struct lingering_key *key = owed[0].item;
	struct buf name = { 0 }, message = { 0 }, fix = { 0 };
	struct guids ports = { 0 };
	bool unknown = false;

	for (size_t i = 0; i < count; i++) {
		const struct lingering_key *each = owed[i].item;

		array_add(&ports, each->guid);
		unknown |= each->pkey == PKEY_UNKNOWN;
	}
	if (unknown || count > 1)
		name_switch(engine->policy, key->switch_guid, &name);
	else
		policy_port_name(engine->policy, key->guid, &name);
	if (unknown) {
		buf_printf(
			&message,
			"switch %s was out of reach when the ports were put in doubt, so nothing "
			"is known of its ports' keys, and their hosts get no new key",
			buf_text(&name));
	} else if (count > 1) {
		name_ports(engine->policy, &ports, &message);
		buf_printf(
			&message,
			" are out of reach behind %s and may still be using keys that they are "
			"to lose, so their hosts get no new key, and those keys get no new member",
			buf_text(&name));
	} else {
		buf_printf(&message, "%s at ", buf_text(&name));
		switch_port_name(engine->policy, key->switch_guid, key->switch_port, &message);
		buf_printf(
			&message,
			" is out of reach and may still be using key 0x%04x, so its host gets no "
			"new key, and that key gets no new member",
			pkey_base(key->pkey));
	}
	buf_printf(&fix,
		   "reconnect the switch; or make sure that it is down, and run `ibtenant waive %s "
		   "--reason TEXT`",
		   buf_text(&name));
	alarm_raise(engine, ALARM_CUT_OFF, buf_text(&name), buf_text(&fix), "%s",
		    buf_text(&message));
	array_free(&ports);
	buf_free(&name);
	buf_free(&message);
	buf_free(&fix);
}

/* The port lacks its own key only until its new switch is enrolled, which has an alarm. */
static bool awaits_enrolment(const struct engine *engine, const struct lingering_key *key)
{
	const struct decision *decision = decisions_find(engine->decisions, key->guid);
	const struct partition *partition = policy_find_pkey(engine->policy, pkey_base(key->pkey));
	const struct partition *tenant;

	if (!decision || decision->status != PORT_MISPLACED || key->passed || !partition ||
	    decision->port->at->guid != key->switch_guid ||
	    !switch_replacement(engine->decisions, decision->port->at))
		return false;
	tenant = decision->port->tenant;
	for (size_t i = 0; tenant && i < tenant->use_count; i++)
		if (tenant->uses[i] == partition && !pkey_is_full(key->pkey))
			return true;
	return partition_find_member(partition, key->guid);
}

/* Such a port has the alarm of one that is not confirmed. */
static bool is_stuck_in_sight(const struct engine *engine, const struct lingering_key *key)
{
	const struct tracked_port *port = ports_lookup(&engine->ports, key->guid);

	return port && port->stuck && !port->withheld && port->switch_guid == key->switch_guid;
}

void lingering_review_alarms(struct engine *engine)
{
	struct lingering all = lingering_all(engine);
	struct keyed_list owed = { 0 };
	uint64_t last = 0;

	for (size_t i = 0; engine_is_master(engine) && i < all.count; i++) {
		const struct lingering_key *key = &all.keys[i];

		if (!key->owed || key->guid == last || awaits_enrolment(engine, key) ||
		    is_stuck_in_sight(engine, key))
			continue;
		array_add(&owed, (struct keyed){ key->switch_guid, { key } });
		last = key->guid;
	}
	if (keyed_sort(&owed)) {
		alarms_review(engine, ALARM_CUT_OFF);
		for (size_t first = 0, end = 0; first < owed.count; first = end) {
			while (end < owed.count && owed.items[end].key == owed.items[first].key)
				end++;
			raise_cut_off(engine, owed.items + first, end - first);
		}
		alarms_settle(engine, ALARM_CUT_OFF);
	}
	array_free(&owed);
}
