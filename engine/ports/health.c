/* SPDX-License-Identifier: BSD-2-Clause */
/* Alarms about ports. */
#include "engine/ports/health.h"

#include "engine/core/alarm.h"
#include "engine/ports/holds.h"
#include "engine/ports/lingering.h"
#include "engine/ports/link.h"
#include "engine/ports/misplaced.h"
#include "engine/ports/ports.h"

#define RECURRING_DRIFTS 3

/* A port's name and cabling, for messages. */
struct whereabouts {
	struct buf name;
	struct buf at;
};

static void locate(const struct engine *engine, const struct decision *decision,
		   struct whereabouts *where)
{
	const struct fabric_port *edge = fabric_edge_port(decision->seen);

	buf_reset(&where->name);
	buf_reset(&where->at);
	policy_port_name(engine->policy, decision->guid, &where->name);
	if (edge)
		cabling_name(engine->policy, edge, &where->at);
	else
		buf_puts(&where->at, "no switch port");
}

static void raise_quarantine(struct engine *engine, const struct decision *decision,
			     const struct whereabouts *where, struct guids *replaced)
{
	const char *name = buf_text(&where->name), *at = buf_text(&where->at);

	switch (decision->status) {
	case PORT_UNKNOWN:
		alarm_raise(engine, ALARM_QUARANTINE, name,
			    "if it belongs here, run `ibtenant enroll --update`, review, and apply",
			    "unknown card %s (\"%s\") at %s gets no tenant's keys", name,
			    decision->seen->node->description, at);
		break;
	case PORT_MISPLACED:
		misplaced_raise(engine, decision, replaced);
		break;
	case PORT_DUPLICATE:
		alarm_raise(engine, ALARM_QUARANTINE, name,
			    "unplug the card that is not the real one",
			    "%s at %s has a duplicate GUID and gets no tenant's keys", name, at);
		break;
	default:
		alarm_raise(engine, ALARM_QUARANTINE, name, "run `ibtenant plan` for the reason",
			    "%s at %s is refused: its keys do not fit its tables, or would join "
			    "tenants",
			    name, at);
	}
}

static void review_quarantine(struct engine *engine, struct whereabouts *where)
{
	size_t unlisted = 0, not_enforced = 0;
	struct guids replaced = { 0 };

	engine->ports.misplaced = false;
	alarms_review(engine, ALARM_QUARANTINE);
	for (size_t i = 0; i < engine->ports.count; i++) {
		const struct decision *decision = engine->ports.items[i]->decision;

		not_enforced += !engine->ports.items[i]->enforced;
		if (!port_is_quarantined(decision->status) || decision->status == PORT_ISOLATED)
			continue;
		/* With no inventory, being unknown is the rule and not an event. */
		if (decision->status == PORT_UNKNOWN && !engine->policy->host_count) {
			unlisted++;
			continue;
		}
		locate(engine, decision, where);
		raise_quarantine(engine, decision, where, &replaced);
		engine->ports.misplaced |= decision->status == PORT_MISPLACED;
	}
	array_free(&replaced);
	if (unlisted && engine->state.in_force)
		alarm_warn(
			engine, ALARM_QUARANTINE, "", "write an inventory with `ibtenant enroll`",
			"%zu cards are not named in the policy and get no tenant's keys", unlisted);
	alarms_settle(engine, ALARM_QUARANTINE);

	if (not_enforced)
		alarm_warn(
			engine, ALARM_NOT_ENFORCED, "",
			"use switches that enforce partitions if tenants have root on their hosts",
			"%zu ports are not enforced by this switch: only their own cards check "
			"keys",
			not_enforced);
	else
		alarm_clear(engine, ALARM_NOT_ENFORCED, "");
}

void health_describe_problem(const struct engine *engine, const struct tracked_port *port,
			     struct buf *out)
{
	const struct hold *hold = port_notes_hold(&engine->state.notes, port->waits_for);
	const struct tracked_port *other = ports_lookup(&engine->ports, port->waits_for);

	buf_puts(out, port->problem ? problem_text(port->problem) : "");
	if (!port->waits_for || port->waits_for == port->guid)
		return;
	buf_puts(out, "; ");
	policy_port_name(engine->policy, port->waits_for, out);
	if (hold && other && other->confirmed) {
		buf_puts(out, " is held with them: run `ibtenant apply`");
	} else if (other && !other->withheld &&
		   !(other->confirmed && lingering_is_owing(engine, other->guid))) {
		buf_puts(out, " has not given up its old keys: reboot its host, pull its cable, or "
			      "disable ");
		switch_port_name(engine->policy, other->switch_guid, other->switch_port, out);
		buf_puts(out, " with `ibportstate`");
	} else {
		buf_puts(out, " is out of reach with its old keys: reconnect its switch, or make "
			      "sure that its link is down and run `ibtenant waive`");
	}
}

void health_review_drift(struct engine *engine)
{
	struct whereabouts where = { 0 };

	engine->ports.recurring_drift = false;
	alarms_review(engine, ALARM_RECURRING_DRIFT);
	for (size_t i = 0; i < engine->ports.count; i++) {
		const struct tracked_port *port = engine->ports.items[i];

		if (port->drifts < RECURRING_DRIFTS)
			continue;
		engine->ports.recurring_drift = true;
		locate(engine, port->decision, &where);
		alarm_raise(engine, ALARM_RECURRING_DRIFT, buf_text(&where.name),
			    "look for another subnet manager, and set a secret m_key; `ibtenant "
			    "apply` clears this alarm",
			    "someone keeps changing the keys of %s at %s", buf_text(&where.name),
			    buf_text(&where.at));
	}
	alarms_settle(engine, ALARM_RECURRING_DRIFT);
	buf_free(&where.name);
	buf_free(&where.at);
}

void health_forget_drift(struct engine *engine)
{
	if (!engine->ports.recurring_drift)
		return;
	for (size_t i = 0; i < engine->ports.count; i++)
		engine->ports.items[i]->drifts = 0;
	health_review_drift(engine);
}

#define FIX_UNCONFIRMED \
	"the plugin keeps trying; if this lasts, check the card, its cable and M_Key"
#define FIX_NO_COMMIT "mend the alarm about the shared store, and the keys follow by themselves"

/* A sweep or a timer never waits for the commit, which normally follows in a moment. */
static void raise_unconfirmed(struct engine *engine, const struct tracked_port *port,
			      const struct whereabouts *where)
{
	bool awaits_commit = port->problem == PROBLEM_WAITS_FOR_COMMIT;
	struct buf message = { 0 };

	buf_printf(&message, "%s at %s is not confirmed%s: ", buf_text(&where->name),
		   buf_text(&where->at), port->withheld ? " and its link is kept down" : "");
	health_describe_problem(engine, port, &message);
	alarm_report(engine, ALARM_UNCONFIRMED,
		     (struct alarm){ .subject = buf_text(&where->name),
				     .message = buf_text(&message),
				     .fix = awaits_commit ? FIX_NO_COMMIT : FIX_UNCONFIRMED },
		     awaits_commit ? ONSET_SHOWN : ONSET_RECORDED);
	buf_free(&message);
}

void health_review_ports(struct engine *engine, bool quarantine_too)
{
	struct whereabouts where = { 0 };

	holds_review_alarms(engine);
	lingering_review_alarms(engine);
	alarms_review(engine, ALARM_UNCONFIRMED);
	for (size_t i = 0; i < engine->ports.touched_count; i++) {
		const struct tracked_port *port = engine->ports.touched[i];

		if (port->confirmed)
			continue;
		locate(engine, port->decision, &where);
		raise_unconfirmed(engine, port, &where);
	}
	alarms_settle(engine, ALARM_UNCONFIRMED);
	if (quarantine_too || engine->ports.misplaced)
		review_quarantine(engine, &where);
	buf_free(&where.name);
	buf_free(&where.at);
}

void health_forget_ports(struct engine *engine)
{
	alarms_clear(engine, ALARM_QUARANTINE);
	alarms_clear(engine, ALARM_UNCONFIRMED);
	alarms_clear(engine, ALARM_NOT_ENFORCED);
	alarms_clear(engine, ALARM_RECURRING_DRIFT);
	holds_review_alarms(engine);
	lingering_review_alarms(engine);
}
