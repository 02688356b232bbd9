/* SPDX-License-Identifier: BSD-2-Clause */
/* The list of holds, and the alarms that tell of it. */
#include "engine/ports/holds.h"

#include <string.h>

#include "engine/core/alarm.h"
#include "engine/ports/ports.h"

#define VOUCH \
	"bring this host's policy up to date, check `ibtenant plan`, then run `ibtenant apply`"
#define VOUCH_SHARED                                                                         \
	"run `ibtenant pull`, repeat any `isolate` that the shared store has missed, check " \
	"`ibtenant plan`, then run `ibtenant apply`"
#define EXAMPLES 4

bool port_is_beyond_doubt(const struct engine *engine, const struct decision *decision)
{
	return (decision->seen && decision->seen->node->type == NODE_SWITCH) ||
	       decision->guid == engine_settings(engine).sm_guid;
}

struct pkeys holds_target(const struct engine *engine, const struct tracked_port *port,
			  const struct decision *decision)
{
	return port_notes_hold(&engine->state.notes, port->guid) ? keyset_pkeys(&port->kept) :
								   decision->pkeys;
}

bool holds_restate(struct engine *engine, const struct decisions *decisions, hold_rule *rule,
		   const void *context)
{
	struct port_notes *notes = &engine->state.notes;
	struct holds next = { 0 };

	for (size_t i = 0; i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];
		const struct hold *old = port_notes_hold(notes, decision->guid);
		struct hold hold = { decision->guid,
				     rule(context, decision, old ? old->kind : HOLD_NONE),
				     old && old->found_keyless };

		if (hold.kind)
			array_add(&next, hold);
	}
	if (next.failed) {
		array_free(&next);
		return false;
	}
	array_free(&notes->holds);
	notes->holds = next;
	return true;
}

/* Its tenant, or else the service or partition at its index 0. NULL for a port that is free. */
static const char *owner_of(const struct decision *decision)
{
	if (decision && decision->port && decision->port->tenant)
		return decision->port->tenant->name;
	if (decision && decision->status == PORT_ASSIGNED)
		return decision->rules[0].partition->name;
	return NULL;
}

static enum hold_kind after_rollback(const void *context, const struct decision *decision,
				     enum hold_kind before)
{
	const struct engine *engine = context;
	const char *now = owner_of(decisions_find(engine->decisions, decision->guid));
	const char *next = owner_of(decision);

	if (before || decision->guid == engine_settings(engine).sm_guid)
		return before;
	return now && next && strcmp(now, next) != 0 ? HOLD_ROLLED_BACK : HOLD_NONE;
}

bool holds_add_for_rollback(struct engine *engine, const struct decisions *next)
{
	if (!holds_restate(engine, next, after_rollback, engine))
		return false;
	for (size_t i = 0; i < engine->ports.count; i++) {
		struct tracked_port *port = engine->ports.items[i];
		const struct hold *hold = port_notes_hold(&engine->state.notes, port->guid);

		if (hold && hold->kind == HOLD_ROLLED_BACK)
			port_keep_nothing(port);
	}
	return true;
}

static void follow_change(struct tracked_port *port, struct pkeys next)
{
	struct pkeys before = port->decision->pkeys, kept = keyset_pkeys(&port->kept);
	uint16_t index0 = kept.keys[0];

	/* In place: the set never grows past the key being read. */
	port->kept.count = 0;
	for (size_t i = 0; i < kept.count; i++)
		if (pkeys_cover(next, kept.keys[i]) || !pkeys_cover(before, kept.keys[i]))
			keyset_add(&port->kept, kept.keys[i]);
	keyset_settle(&port->kept, index0);
	port->held_back = !pkeys_equivalent(before, next) &&
			  !pkeys_equivalent(keyset_pkeys(&port->kept), next);
}

void holds_follow_change(struct engine *engine)
{
	array_for_each(hold, &engine->state.notes.holds) {
		struct tracked_port *port = ports_lookup(&engine->ports, hold->guid);
		const struct decision *next = decisions_find(engine->decisions, hold->guid);

		if (!port)
			continue;
		/* Whoever gave it its keys, an isolated port keeps none. */
		if (decision_isolation(engine->policy, next))
			port_keep_nothing(port);
		if (port->decision)
			follow_change(port, next->pkeys);
	}
}

void holds_revoke(struct engine *engine)
{
	for (size_t i = 0; i < engine->ports.count; i++) {
		struct tracked_port *port = engine->ports.items[i];

		if (port_notes_hold(&engine->state.notes, port->guid))
			keys_revoke(&port->kept,
				    decisions_find(engine->decisions, port->guid)->pkeys);
	}
}

void holds_release(struct engine *engine, enum hold_kind kind)
{
	array_keep_if(hold, &engine->state.notes.holds, hold->kind != kind);
}

void holds_settle_down_links(struct engine *engine)
{
	array_for_each(hold, &engine->state.notes.holds) {
		struct tracked_port *port = ports_lookup(&engine->ports, hold->guid);

		if (!port || engine->backend->link_state(engine, hold->guid) != LINK_NOT_ACTIVE)
			continue;
		port_keep_nothing(port);
		/* A port outside the inventory has no key that could be withheld from it. */
		if (hold->kind == HOLD_IN_DOUBT)
			hold->kind = policy_find_port(engine->policy, hold->guid) ? HOLD_HELD :
										    HOLD_NONE;
	}
}

/* Writes "3 ports (a1:mlx5_0, ...)". Returns how many there are. */
static size_t name_ports(const struct engine *engine, enum hold_kind kind, struct buf *out)
{
	const struct port_notes *notes = &engine->state.notes;
	size_t count = engine_is_master(engine) ? port_notes_count(notes, kind) : 0, named = 0;

	buf_reset(out);
	if (!count)
		return 0;
	buf_printf(out, "%zu port%s (", count, plural((int64_t)count));
	for (const struct hold *hold = notes->holds.items; named < count && named < EXAMPLES;
	     hold++) {
		if (hold->kind != kind)
			continue;
		buf_puts(out, named++ ? ", " : "");
		policy_port_name(engine->policy, hold->guid, out);
	}
	buf_puts(out, named < count ? " and more)" : ")");
	return count;
}

void holds_warn_of_release(const struct engine *engine, struct diags *diags)
{
	struct buf ports = { 0 };

	if (name_ports(engine, HOLD_IN_DOUBT, &ports))
		diag_warning(
			diags, NOWHERE,
			"`apply` vouches that these files are up to date for absent ports too: "
			"%s will get the keys that the files give them",
			buf_text(&ports));
	buf_free(&ports);
}

void holds_review_alarms(struct engine *engine)
{
	const char *fix = engine->shared ? VOUCH_SHARED : VOUCH;
	static const char *const reasons[] = {
		[LAPSE_NONE] = "",
		[LAPSE_BEHIND] = "running ports or the audit log show a change that it lacks",
		[LAPSE_OTHER_MASTER] = "another subnet manager may have been master",
		[LAPSE_RESTORED] = "its state folder was restored or lost",
	};
	const char *reason = reasons[engine->state.doubt];
	struct buf ports = { 0 };

	if (name_ports(engine, HOLD_HELD, &ports))
		alarm_raise(
			engine, ALARM_FROZEN, "", fix,
			"this host's policy may be stale, as %s; held, and given no new key: %s",
			reason, buf_text(&ports));
	else
		alarm_clear(engine, ALARM_FROZEN, "");

	if (name_ports(engine, HOLD_IN_DOUBT, &ports))
		alarm_warn(engine, ALARM_IN_DOUBT, "", fix,
			   "this host's policy may be stale, as %s; not seen since, and to be held "
			   "at link-up: %s",
			   reason, buf_text(&ports));
	else
		alarm_clear(engine, ALARM_IN_DOUBT, "");

	if (engine_is_master(engine) && engine->state.doubt == LAPSE_RESTORED)
		alarm_raise(engine, ALARM_STATE_RESTORED, "", fix,
			    "the state folder is a copy, or was lost, so the policy and leases in "
			    "force may be old ones");
	else
		alarm_clear(engine, ALARM_STATE_RESTORED, "");

	if (engine_is_master(engine) && engine->state.timer_dropped)
		alarm_raise(engine, ALARM_TIMER_DROPPED, "",
			    "run `ibtenant confirm` to keep it, or apply the earlier files",
			    "a change is not confirmed and can no longer be rolled back, as this "
			    "host's policy may be stale: %s",
			    reason);
	else
		alarm_clear(engine, ALARM_TIMER_DROPPED, "");

	if (name_ports(engine, HOLD_ROLLED_BACK, &ports))
		alarm_raise(
			engine, ALARM_ROLLBACK_INCOMPLETE, "",
			"wipe those hosts and run `ibtenant rollback` to give them back, or run "
			"`ibtenant apply` to make the change again",
			"a change was not confirmed in time, and undoing it would pass ports to "
			"another owner; left with 0x7fff alone: %s",
			buf_text(&ports));
	else
		alarm_clear(engine, ALARM_ROLLBACK_INCOMPLETE, "");
	buf_free(&ports);
}
