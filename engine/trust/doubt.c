/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds lapses in what the devices hold, and judges each port that is in doubt. */
#include "engine/trust/doubt.h"

#include <errno.h>

#include "engine/generation/generation.h"
#include "engine/generation/leases.h"
#include "engine/ports/changing.h"
#include "engine/ports/holds.h"
#include "engine/ports/lapse.h"
#include "engine/ports/lingering.h"
#include "engine/ports/ports.h"
#include "engine/shared/follow.h"
#include "policy/takeover.h"

/* A port that was first seen in this sweep, with its link Active already. */
struct arrival {
	struct tracked_port *port;
	struct link_tables link;
	struct pkeys running; /* what it can use now, index 0 first */
};

struct inquiry {
	struct engine *engine;
	const struct decisions *earlier; /* of our last sweep as master; may be NULL */
	struct decisions *at_first;      /* of this sweep, before it has ended any lease */
	struct decisions *agreed;        /* without our unshared edits; NULL if there are none */
	struct arena *arena;
	struct ARRAY_OF(struct arrival) arrivals; /* by GUID */
};

static const struct decision *decision_for(const struct engine *engine,
					   const struct tracked_port *port)
{
	return decisions_find(engine->decisions, port->guid);
}

/* It was a full default member until we took over, whatever the policy has become. */
static bool is_former_master(const struct engine *engine, const struct decision *decision)
{
	return engine->state.standby && !decision->tenant &&
	       decision->guid == engine_settings(engine).former_master_guid;
}

static bool collect_arrivals(struct inquiry *inquiry)
{
	struct engine *engine = inquiry->engine;
	struct arrival next = { 0 };
	int error = 0;

	for (size_t i = 0; i < engine->ports.count && error != -ENOMEM; i++) {
		next.port = engine->ports.items[i];
		if (!next.port->arrived ||
		    port_is_beyond_doubt(engine, decision_for(engine, next.port)))
			continue;
		error = engine->backend->load_link(engine, inquiry->arena, next.port->guid,
						   &next.link);
		if (error || !next.link.active)
			continue;
		array_add(&inquiry->arrivals, next);
		next = (struct arrival){ 0 };
	}
	return error != -ENOMEM && !inquiry->arrivals.failed;
}

/*
 * A host can write its own table, so a key counts only if its switch port has it too. If one of the
 * two does not answer, the other may bear the policy out alone.
 */
static bool find_running_keys(struct inquiry *inquiry, struct arrival *arrival)
{
	const struct link_tables *link = &arrival->link;
	const struct table *first = link->own.silent ? &link->edge : &link->own;
	struct pkeys decided = decision_for(inquiry->engine, arrival->port)->pkeys;
	bool alone = !link->edge.size ||
		     (link->edge.silent && takeover_agrees(table_keys(first), decided));
	struct pkeys second = table_keys(alone ? first : &link->edge);
	struct keyset keys = keyset_in(
		arena_array(inquiry->arena, first->size + 1U, sizeof(uint16_t)), first->size);

	for (size_t i = 0; keys.keys && !first->silent && i < first->size; i++) {
		uint16_t pkey = first->actual[i];

		if (pkeys_cover(second, pkey))
			keyset_add(&keys, pkey);
		else if (pkeys_cover(second, pkey_base(pkey)))
			keyset_add(&keys, pkey_base(pkey));
	}
	arrival->running = keyset_pkeys(&keys);
	return keys.keys;
}

static bool read_arrivals(struct inquiry *inquiry)
{
	struct link_tables **unread =
		arena_array(inquiry->arena, inquiry->arrivals.count + 1, sizeof(*unread));
	size_t count = 0;

	if (!unread)
		return false;
	array_for_each(arrival, &inquiry->arrivals)
		if (!link_is_fresh(&arrival->link))
			unread[count++] = &arrival->link;
	inquiry->engine->backend->read_links(inquiry->engine, unread, count);
	array_for_each(arrival, &inquiry->arrivals)
		if (!find_running_keys(inquiry, arrival))
			return false;
	return true;
}

/* A fabric that nobody has partitioned says nothing about owners. */
static bool is_factory_table(struct pkeys table)
{
	static const uint16_t full_default = PKEY_DEFAULT | PKEY_FULL;

	return pkeys_equivalent(table, (struct pkeys){ &full_default, 1 });
}

/* A standby's unshared edits have reached no device yet. */
static struct pkeys agreed_keys(const struct inquiry *inquiry, const struct decision *decision)
{
	const struct decision *agreed =
		inquiry->agreed ? decisions_find(inquiry->agreed, decision->guid) : NULL;

	return (agreed ? agreed : decision)->pkeys;
}

/* What a host can have done alone, or we may have left half done, is no sign of a lapse. */
static bool contradicts_store(const struct inquiry *inquiry, const struct arrival *arrival)
{
	const struct engine *engine = inquiry->engine;
	const struct link_tables *link = &arrival->link;
	const struct table *witness = link->edge.size ? &link->edge : &link->own;
	const struct decision *decision = decision_for(engine, arrival->port);
	struct pkeys decided = decision->pkeys;
	uint64_t guid = arrival->port->guid;

	if (engine->state.from_first_release &&
	    takeover_predates_idle(table_keys(witness), decision))
		return false;
	if (witness->silent || is_former_master(engine, decision) ||
	    is_factory_table(table_keys(witness)) ||
	    takeover_agrees(table_keys(witness), decided) ||
	    takeover_agrees(arrival->running, decided) ||
	    takeover_agrees(table_keys(witness), agreed_keys(inquiry, decision)))
		return false;
	return !port_notes_hold(&engine->state.notes, guid) && !lingering_of(engine, guid).count &&
	       !changing_includes(engine, guid);
}

static void look_for_lapse(struct inquiry *inquiry)
{
	struct engine *engine = inquiry->engine;

	if (engine->baseline == BASELINE_NONE || engine->state.lapse)
		return;
	array_for_each(arrival, &inquiry->arrivals)
		if (contradicts_store(inquiry, arrival))
			lapse_note(engine, engine->baseline == BASELINE_UNKNOWN ? LAPSE_RESTORED :
										  LAPSE_BEHIND);
}

static enum hold_kind after_lapse(const void *context, const struct decision *decision,
				  enum hold_kind before)
{
	const struct engine *engine = context;
	const struct tracked_port *port = ports_lookup(&engine->ports, decision->guid);

	if (port_is_beyond_doubt(engine, decision) ||
	    (is_former_master(engine, decision) && !decision->seen))
		return HOLD_NONE;
	/* If this very sweep found the lapse, we have watched the other ports all along. */
	if (port && !port->arrived)
		return before;
	return before == HOLD_HELD ? HOLD_HELD : HOLD_IN_DOUBT;
}

static int compare_guid_to_arrival(const void *guid, const void *arrival)
{
	return COMPARE(*(const uint64_t *)guid, ((const struct arrival *)arrival)->port->guid);
}

/* Whether some member is running, and each has the lease's key or was kept from it by us. */
static bool is_still_running(const void *context, const struct partition *lease)
{
	const struct inquiry *inquiry = context;
	bool seen = false;

	for (size_t i = 0; i < lease->member_count; i++) {
		uint64_t guid = lease->members[i].port->guid;
		const struct tracked_port *port = ports_lookup(&inquiry->engine->ports, guid);
		const struct hold *hold = port_notes_hold(&inquiry->engine->state.notes, guid);
		const struct arrival *arrival =
			array_find(&inquiry->arrivals, &guid, compare_guid_to_arrival);

		if (lease->members[i].port->isolated)
			continue;
		if (!arrival)
			seen |= port && !port->arrived;
		else if (pkeys_cover(arrival->running, lease->pkey | PKEY_FULL) ||
			 lingering_is_as_left(inquiry->engine, guid, arrival->running))
			seen = true;
		else if (!hold || hold->kind != HOLD_HELD)
			return false;
	}
	return seen;
}

/* What we knew before the lapse binds nobody, unless the devices bear it out. */
static bool begin_doubt(struct inquiry *inquiry, const struct origin *origin)
{
	struct engine *engine = inquiry->engine;
	struct stored_state *state = &engine->state;
	bool keeps_past = follow_keeps_past(engine);
	bool drops_timer = !keeps_past && state->confirm_by;

	if (!holds_restate(engine, engine->decisions, after_lapse, engine) ||
	    !(keeps_past || leases_end_unless(engine, is_still_running, inquiry, origin)))
		return false;
	record_event(engine->log, "doubt",
		     json_pack("{sssb}", "lapse", lapse_name(state->lapse), "timer_dropped",
			       drops_timer),
		     origin);
	if (!keeps_past) {
		generation_forget_past(engine);
		leases_start_elsewhere(engine);
	}
	state->timer_dropped |= drops_timer;
	array_reset(&state->notes.changing);
	state->doubt = state->lapse > state->doubt ? state->lapse : state->doubt;
	state->lapse = LAPSE_NONE;
	return true;
}

static bool was_out_of_sight(const struct inquiry *inquiry, uint64_t guid)
{
	const struct decision *then =
		inquiry->earlier ? decisions_find(inquiry->earlier, guid) : NULL;

	return lingering_of(inquiry->engine, guid).count ||
	       (inquiry->earlier && !(then && then->seen));
}

/* A master that worked beside us may have given this key of our lease to one of its own. */
static bool is_others_lease_key(const struct inquiry *inquiry, uint64_t guid, uint16_t pkey)
{
	const struct partition *partition =
		policy_find_pkey(inquiry->at_first->policy, pkey_base(pkey));

	return partition && partition->lease &&
	       decisions_find(inquiry->at_first, guid)->tenant != partition;
}

/* Our own revocations stand, whoever else has been master meanwhile. */
static bool copy_unrevoked(struct inquiry *inquiry, const struct arrival *arrival,
			   struct running_port *out)
{
	const struct decision *decision = decision_for(inquiry->engine, arrival->port);
	struct lingering lingering = lingering_of(inquiry->engine, decision->guid);
	uint16_t *keys = arena_array(inquiry->arena, arrival->running.count + 1U, sizeof(*keys));

	*out = (struct running_port){ decision, keys, arrival->running.count,
				      was_out_of_sight(inquiry, decision->guid) };
	for (size_t i = 0; keys && i < out->count; i++) {
		keys[i] = arrival->running.keys[i];
		if (pkeys_cover(agreed_keys(inquiry, decision), keys[i]) &&
		    !pkeys_cover(decision->pkeys, keys[i]))
			keys[i] = 0;
		if (out->was_cut_off && is_others_lease_key(inquiry, decision->guid, keys[i]))
			keys[i] = 0;
		for (size_t k = 0; k < lingering.count; k++)
			if (lingering.keys[k].pkey == keys[i] &&
			    !pkeys_cover(decision->pkeys, keys[i]))
				keys[i] = 0;
	}
	return keys;
}

/* Its only keys are those that a leasable host keeps between jobs. */
static bool is_between_jobs(const struct decision *decision)
{
	return decision->status == PORT_UNASSIGNED && decision->port && decision->port->idle;
}

/* Quarantine hides what the policy would give the port once it is released or recabled. */
static bool has_hidden_keys(const struct decision *decision)
{
	return decision->port && port_is_quarantined(decision->status);
}

/* Running with no key proves nothing if we have held the port, or have just taken one from it. */
static bool bears_policy_out(const struct arrival *arrival, const struct decision *decision,
			     enum hold_kind kind)
{
	if (!pkeys_are_only_default(decision->pkeys) && !is_between_jobs(decision))
		return takeover_agrees(keyset_pkeys(&arrival->port->kept), decision->pkeys);
	return !has_hidden_keys(decision) && kind == HOLD_IN_DOUBT && arrival->running.count &&
	       takeover_agrees(arrival->running, decision->pkeys);
}

static void judge(struct engine *engine, const struct arrival *arrival,
		  const struct running_port *separated)
{
	struct tracked_port *port = arrival->port;
	struct hold *hold = port_notes_hold(&engine->state.notes, port->guid);

	if (!hold || hold->kind == HOLD_ROLLED_BACK)
		return;
	/* A port that is as we left it only owes our revocation. A grant needs more proof. */
	if (hold->kind == HOLD_IN_DOUBT && !has_hidden_keys(separated->decision) &&
	    lingering_is_as_left(engine, port->guid, arrival->running) &&
	    pkeys_cover_all(arrival->running, separated->decision->pkeys)) {
		hold->kind = HOLD_NONE;
		return;
	}
	hold->found_keyless = pkeys_are_only_default(arrival->running) &&
			      !pkeys_are_only_default(separated->decision->pkeys);
	keyset_assign(&port->kept, (struct pkeys){ separated->keys, separated->count });
	keyset_settle(&port->kept, arrival->running.keys[0]);
	for (size_t i = 0; i < arrival->running.count; i++)
		port->trespassed |=
			!pkeys_cover(keyset_pkeys(&port->kept), arrival->running.keys[i]) &&
			!is_former_master(engine, separated->decision) &&
			!separated->decision->seen->is_sm;
	hold->kind =
		bears_policy_out(arrival, separated->decision, hold->kind) ? HOLD_NONE : HOLD_HELD;
}

static bool judge_arrivals(struct inquiry *inquiry)
{
	const struct arrival *arrivals = inquiry->arrivals.items;
	size_t count = inquiry->arrivals.count;
	struct running_port *running = arena_array(inquiry->arena, count + 1, sizeof(*running));

	if (!count || !inquiry->engine->state.notes.holds.count)
		return true;
	for (size_t i = 0; i < count; i++)
		if (!running || !copy_unrevoked(inquiry, &arrivals[i], &running[i]))
			return false;
	if (takeover_separate(inquiry->engine->policy, running, count))
		return false;
	for (size_t i = 0; i < count; i++)
		judge(inquiry->engine, &arrivals[i], &running[i]);
	return true;
}

bool doubt_examine(struct engine *engine, const struct decisions *earlier,
		   const struct origin *origin)
{
	struct inquiry inquiry = { .engine = engine,
				   .earlier = earlier,
				   .at_first = decisions_ref(engine->decisions),
				   .arena = arena_new() };
	bool done = inquiry.arena && collect_arrivals(&inquiry) && read_arrivals(&inquiry);

	/* With no memory for them, those ports are held. */
	if (done && inquiry.arrivals.count)
		inquiry.agreed = follow_agreed_decisions(engine);
	if (done)
		look_for_lapse(&inquiry);
	done = done && (!engine->state.lapse || begin_doubt(&inquiry, origin)) &&
	       judge_arrivals(&inquiry);
	if (done)
		holds_settle_down_links(engine);
	/* Those are the ports that have borne the policy out. */
	holds_release(engine, HOLD_NONE);
	array_free(&inquiry.arrivals);
	arena_free(inquiry.arena);
	decisions_unref(inquiry.at_first);
	decisions_unref(inquiry.agreed);
	return done;
}

void doubt_end(struct engine *engine, const struct origin *origin)
{
	if (engine->state.doubt)
		record_event(engine->log, "unfrozen", json_object(), origin);
	engine->state.doubt = LAPSE_NONE;
	engine->state.timer_dropped = false;
	holds_release(engine, HOLD_IN_DOUBT);
	holds_release(engine, HOLD_HELD);
	holds_release(engine, HOLD_ROLLED_BACK);
}
