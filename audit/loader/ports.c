/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows each port record by record, and turns that into stints at the end of each round. */
#include "audit/loader/loader.h"

#include <stddef.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"

#define NOT_READ_BACK "not read back as decided"

static bool is_same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static void set_label(struct past *past, struct followed_port *port, struct label wanted)
{
	const struct label *old = port->label;
	struct label *label;

	if (old && is_same_text(old->host, wanted.host) && is_same_text(old->name, wanted.name) &&
	    is_same_text(old->at, wanted.at))
		return;
	wanted = (struct label){ port->guid, pool_text(&past->texts, wanted.host),
				 pool_text(&past->texts, wanted.name),
				 pool_text(&past->texts, wanted.at), 0 };
	label = pool_add(&past->label_pool, &wanted, offsetof(struct label, number),
			 sizeof(wanted));
	if (past->labels.count < past->label_pool.count) {
		label->number = (uint32_t)past->labels.count;
		push(&past->labels, label);
	}
	port->label = label;
}

static void enter_round(struct loader *loader, struct followed_port *port)
{
	if (!port->in_round)
		push(&loader->round.ports, port);
	port->in_round = true;
}

struct followed_port *ports_follow(struct loader *loader, uint64_t guid)
{
	struct followed_port *port =
		pool_add(&loader->port_pool, &guid, sizeof(guid), sizeof(*port));

	if (!port->label) {
		set_label(loader->past, port, (struct label){ 0 });
		port->state.keys[BASIS_DECIDED] = port->state.keys[BASIS_READ] =
			table_keep(loader->past, (struct pkeys){ 0 });
		push(&loader->ports, port);
	}
	return port;
}

static void set_awaited(struct loader *loader, struct followed_port *port, bool awaited)
{
	loader->round.awaited += (size_t)awaited - (size_t)port->awaited;
	port->awaited = awaited;
}

static void take_absence(struct loader *loader, struct followed_port *port)
{
	set_awaited(loader, port, false);
	port->state = (struct port_state){
		.keys = { port->state.keys[BASIS_DECIDED],
			  table_keep(loader->past, (struct pkeys){ 0 }) },
		.status = port->state.status,
		.type = port->state.type,
		.held = port->state.held,
	};
	port->missed = false;
	port->known = port->state.status != PORT_UNKNOWN && port->state.type != NODE_SWITCH;
	loader->ask_policy |= port->known && port_is_quarantined(port->state.status);
}

static void take_decision(struct loader *loader, struct followed_port *port,
			  const struct view_port *decided)
{
	const char *tenant = pool_text(&loader->past->texts, decided->tenant);
	const struct pkeys *keys = table_keep(loader->past, decided->decided);

	port->state.held &= decided->present && keys == port->state.keys[BASIS_DECIDED];
	port->state.disputed &= tenant == port->tenant;
	port->tenant = tenant;
	port->state.keys[BASIS_DECIDED] = keys;
	port->state.status = decided->status;
	port->state.type = decided->type;
	port->state.present = port->known = true;
	port->missed = false;
	if (!decided->present)
		take_absence(loader, port);
}

/* Of a port that does not answer, it is safe to say that it has the keys which it was to keep. */
static void take_silence(struct loader *loader, struct followed_port *port, struct pkeys stale)
{
	struct port_state *state = &port->state;
	struct pkeys decided = *state->keys[BASIS_DECIDED];
	/* It fell silent before the part of the log that is read. */
	bool earlier = stale.count && !state->unread;
	struct pkeys last = earlier ? stale : *state->keys[BASIS_READ];
	const struct pkeys *lost = table_filter(loader->past, last, decided, false);

	state->unread = true;
	if (!port->awaited && !earlier)
		return;
	state->keys[BASIS_READ] = table_filter(loader->past, last, decided, true);
	if (lost->count)
		state->withdrawn = state->withdrawn ?
					   table_join(loader->past, *state->withdrawn, *lost) :
					   lost;
}

static void take_reading(struct loader *loader, struct followed_port *port,
			 const struct view_port *read, const char *problem)
{
	struct port_state *state = &port->state;

	if (read->observed) {
		state->keys[BASIS_READ] = table_keep(loader->past, read->seen);
		state->withdrawn = NULL;
		state->unread = false;
	} else {
		take_silence(loader, port, read->stale);
	}
	if (read->confirmed) {
		state->trouble = TROUBLE_NONE;
		state->problem = NULL;
		state->found = 0;
	} else if (!state->trouble) {
		state->trouble = TROUBLE_UNCONFIRMED;
		state->problem = pool_text(&loader->past->texts, problem);
	}
}

static void note_grants(struct loader *loader, const struct port_state *state, struct pkeys seen)
{
	for (size_t i = 0; i < seen.count; i++) {
		if (pkeys_cover(*state->keys[BASIS_READ], seen.keys[i]) ||
		    !pkeys_cover(*state->keys[BASIS_DECIDED], seen.keys[i]))
			continue;
		loader->granted_in[seen.keys[i]] = loader->round.change;
		loader->round.granted = true;
	}
}

static void take_outcome(struct loader *loader, struct followed_port *port,
			 const struct history_event *event)
{
	const struct view_port *read = &replay_port(loader->replay)->port;
	json_t *record = read->confirmed ? NULL : log_line_json(&event->line);

	note_grants(loader, &port->state, read->seen);
	take_reading(loader, port, read, json_member_text(record, "problem", NOT_READ_BACK));
	json_decref(record);
	set_awaited(loader, port, false);
	port->answered = true;
	loader->round.read |= read->observed;
	if (read->observed)
		port->read_at = event->line.time;
}

void ports_take_record(struct loader *loader, const struct history_event *event)
{
	const struct port_record *record = replay_port(loader->replay);
	struct followed_port *port = ports_follow(loader, record->port.guid);
	struct past *past = loader->past;

	enter_round(loader, port);
	if (record->event == PORT_EVENT_LEFT) {
		take_absence(loader, port);
		return;
	}
	set_label(past, port,
		  (struct label){
			  .host = record->host, .name = record->name, .at = record->port.at });
	if (record->event == PORT_EVENT_OUTCOME) {
		take_outcome(loader, port, event);
		return;
	}
	/* A master that has just started tells here what it found on the port. */
	if (port->missed && !pkeys_equivalent(record->port.seen, *port->state.keys[BASIS_READ]))
		watch_note_difference(loader, event->line.time);
	take_decision(loader, port, &record->port);
	port->state.held = record->held;
	set_awaited(loader, port, record->port.present);
	change_at(past, loader->round.change)->ports++;
}

void ports_take_view(struct loader *loader)
{
	const struct view *view = loader->view;

	array_for_each(port, &loader->ports)
		(*port)->missed = (*port)->state.present;
	loader->any_missed = true;
	loader->ask_policy |= watch_has_holds(loader);
	for (size_t i = 0; view && i < view->port_count; i++) {
		const struct view_port *seen = &view->ports[i];
		struct followed_port *port = ports_follow(loader, seen->guid);
		const struct label *label = port->label;

		/* This port has a decision and no outcome yet, and that record says more. */
		if (!seen->observed && !seen->confirmed && replay_port(loader->replay))
			continue;
		enter_round(loader, port);
		set_label(
			loader->past, port,
			(struct label){ .host = label->host, .name = label->name, .at = seen->at });
		take_decision(loader, port, seen);
		if (!port->awaited)
			take_reading(loader, port, seen, NOT_READ_BACK);
		loader->round.read = true;
		loader->ask_policy |= !label->host && seen->status != PORT_UNKNOWN &&
				      seen->type != NODE_SWITCH && !port->stint;
	}
}

void ports_note_holds(struct loader *loader)
{
	loader->ask_policy = true;
	if (watch_has_holds(loader))
		return;
	array_for_each(port, &loader->ports)
		(*port)->state.held = false;
}

void ports_note_reading(struct loader *loader)
{
	array_for_each(port, &loader->ports)
		if ((*port)->state.present && !(*port)->state.unread)
			(*port)->read_at = loader->now;
}

static void name_port(struct loader *loader, struct followed_port *port)
{
	const struct inventory_port *named = policy_find_port(loader->policy, port->guid);

	enter_round(loader, port);
	port->known &= port->state.present;
	port->state.disputed =
		port->tenant && port->state.present &&
		(!named || !named->tenant || strcasecmp(named->tenant->name, port->tenant) != 0);
	set_label(loader->past, port,
		  (struct label){ .host = named && named->host ? named->host->name : NULL,
				  .name = named ? named->name : NULL,
				  .at = port->label->at });
}

/* A snapshot does not say which ports are held, but they have other keys than the policy gives. */
static void review_hold(const struct loader *loader, struct followed_port *port,
			const struct decisions *decisions)
{
	static const uint16_t nothing = PKEY_DEFAULT;
	const struct decision *decision = decisions_find(decisions, port->guid);
	struct port_state *state = &port->state;

	if (!state->present || port->missed || state->type == NODE_SWITCH ||
	    port->guid == replay_view(loader->replay)->sm_guid)
		return;
	state->held = !pkeys_equivalent(*state->keys[BASIS_DECIDED],
					decision && !port_is_quarantined(state->status) ?
						decision->pkeys :
						(struct pkeys){ &nothing, 1 });
}

void ports_take_policy(struct loader *loader)
{
	const struct policy *policy = loader->policy;
	bool holds = watch_has_holds(loader);
	struct decisions *decisions = holds ? need(decide(loader->policy, NULL, NULL, NULL)) : NULL;

	for (size_t i = 0; i < policy->port_count; i++)
		ports_follow(loader, policy->ports[i].guid);
	array_for_each(port, &loader->ports) {
		name_port(loader, *port);
		if (holds)
			review_hold(loader, *port, decisions);
	}
	for (size_t i = 0; i < policy->port_count; i++) {
		struct followed_port *port = ports_follow(loader, policy->ports[i].guid);
		const struct decision *decision;

		if (port->state.present)
			continue;
		if (!decisions)
			decisions = need(decide(loader->policy, NULL, NULL, NULL));
		decision = decisions_find(decisions, port->guid);
		take_decision(loader, port,
			      &(struct view_port){
				      .tenant = decision->tenant ? decision->tenant->name : NULL,
				      .status = decision->status,
				      .type = NODE_CA,
				      .decided = decision->pkeys });
	}
	loader->ask_policy = false;
	decisions_unref(decisions);
}

static bool provides_a_service(const struct past *past, struct pkeys keys, int64_t time)
{
	for (size_t i = 0; i < keys.count; i++) {
		const struct key_use *use = past_key_use(past, pkey_base(keys.keys[i]),
							 &(struct span){ time, time + 1, 0 });

		if (use && use->kind == PARTITION_SERVICE && pkey_is_full(keys.keys[i]))
			return true;
	}
	return false;
}

static const struct party *party_of(struct loader *loader, const struct followed_port *port,
				    int64_t time)
{
	const struct port_state *state = &port->state;
	struct pkeys keys = *state->keys[BASIS_DECIDED];
	enum party_kind kind = PARTY_FREE;
	char guid[GUID_TEXT_SIZE];

	if (port->tenant)
		return parties_tenant(loader, port->tenant);
	if (state->type == NODE_SWITCH)
		return parties_host(loader, PARTY_SWITCH, "the switches");
	/* The subnet manager's own port is management even where the policy does not name it. */
	if (pkeys_contain(keys, PKEY_FULL | PKEY_DEFAULT))
		kind = PARTY_MANAGEMENT;
	else if (port_is_quarantined(state->status))
		kind = PARTY_QUARANTINED;
	else if (provides_a_service(loader->past, keys, time))
		kind = PARTY_SERVICE;
	else if (state->status == PORT_ASSIGNED)
		kind = PARTY_HOST;
	return parties_host(loader, kind,
			    port->label->host ? port->label->host : guid_format(guid, port->guid));
}

const struct port_state *ports_open_state(const struct past *past, const struct followed_port *port)
{
	const struct stint *last = past_stint(past, port->stint);

	return last && last->until == FOREVER ? last->state : NULL;
}

/* Makes the port's state its stint from `time` on. */
static void publish(struct loader *loader, struct followed_port *port, int64_t time,
		    uint32_t change)
{
	struct past *past = loader->past;
	const struct port_state *old = ports_open_state(past, port), *state = NULL;

	if (port->known) {
		port->state.party = party_of(loader, port, time);
		state = state_keep(past, &port->state);
	}
	if (state == old && (!old || past_stint(past, port->stint)->label == port->label))
		return;
	loader->absent += (size_t)(state && !state->present) - (size_t)(old && !old->present);
	if (old)
		stint_at(past, port->stint)->until = time;
	if (state) {
		push(&past->stints,
		     (struct stint){ time, FOREVER, port->label, state, change, port->stint });
		port->stint = (uint32_t)past->stints.count;
	}
}

void ports_show_arrival(struct loader *loader, struct followed_port *port, uint32_t change)
{
	const struct port_state *old = ports_open_state(loader->past, port);

	/* What ports had before there ever was a policy is no part of any period. */
	if (loader->bundle && port->state.present && !(old && old->present))
		publish(loader, port, loader->now, change);
}

/* Returns whether its table differs from what it was. */
static bool settle_port(struct loader *loader, struct followed_port *port, int64_t time)
{
	const struct port_state *old = ports_open_state(loader->past, port);
	bool was_present = old && old->present;

	if (port->awaited) {
		take_reading(loader, port, &(struct view_port){ 0 }, NOT_READ_BACK);
		set_awaited(loader, port, false);
	}
	if (port->answered && !port->state.unread)
		port->read_at = time;
	port->in_round = port->answered = false;
	publish(loader, port, time, loader->round.change);
	return was_present != port->state.present || port->state.unread ||
	       (was_present && (old->unread || !pkeys_equivalent(*old->keys[BASIS_READ],
								 *port->state.keys[BASIS_READ])));
}

void ports_drop_missed(struct loader *loader)
{
	if (!loader->any_missed || !loader->round.read)
		return;
	array_for_each(port, &loader->ports) {
		if ((*port)->missed) {
			enter_round(loader, *port);
			take_absence(loader, *port);
		}
	}
	loader->any_missed = false;
}

bool ports_settle(struct loader *loader, int64_t time)
{
	bool differs = false;

	array_for_each(port, &loader->round.ports)
		differs |= settle_port(loader, *port, time);
	return differs;
}
