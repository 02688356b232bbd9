/* SPDX-License-Identifier: BSD-2-Clause */
/* The alarms for misplaced ports. */
#include "engine/ports/misplaced.h"

#include <inttypes.h>

#include "engine/ports/hit.h"

struct report {
	struct buf subject;
	struct buf message;
	struct buf fix;
	struct guids ports;
};

/* NULL if no port is pinned there. */
static const struct decision *pinned_to(const struct decisions *decisions, uint64_t switch_guid,
					uint8_t number)
{
	const struct inventory_port *port = policy_port_at(decisions->policy, switch_guid, number);

	return port ? decisions_find(decisions, port->guid) : NULL;
}

const struct fabric_node *switch_replacement(const struct decisions *decisions,
					     const struct inventory_switch *old)
{
	const struct fabric_node *found = NULL;

	if (fabric_find_node(decisions->fabric, old->guid))
		return NULL;
	for (uint8_t number = 1; number < UINT8_MAX; number++) {
		const struct decision *decision = pinned_to(decisions, old->guid, number);
		const struct fabric_port *edge;

		if (!decision || !decision->seen)
			continue;
		edge = fabric_edge_port(decision->seen);
		if (!edge || edge->number != number || (found && edge->node != found))
			return NULL;
		found = edge->node;
	}
	return found && !policy_find_switch(decisions->policy, found->guid) ? found : NULL;
}

static void describe_replacement(const struct decisions *decisions,
				 const struct inventory_switch *old, const struct fabric_node *new,
				 struct report *report)
{
	bool some_absent = false;

	for (uint8_t number = 1; number < UINT8_MAX; number++) {
		const struct decision *decision = pinned_to(decisions, old->guid, number);

		if (decision && decision->seen)
			array_add(&report->ports, decision->guid);
		some_absent |= decision && !decision->seen;
	}
	buf_puts(&report->subject, old->name);
	buf_printf(&report->message,
		   "switch %s seems to have been replaced by 0x%016" PRIx64
		   ": the same switch ports there have the cables of ",
		   old->name, new->guid);
	name_hosts(decisions->policy, &report->ports, &report->message);
	buf_puts(&report->message, ", which get no tenant's keys on that switch");
	buf_puts(&report->fix, "if you replaced it, run ");
	if (some_absent)
		buf_printf(
			&report->fix,
			"`ibtenant waive %s --reason TEXT` for the ports that are not back, then ",
			old->name);
	buf_printf(&report->fix, "`ibtenant enroll --update --accept-swap %s`, review, and apply",
		   old->name);
}

/* The port that has changed places with this one, or NULL. */
static const struct decision *swapped_with(const struct decisions *decisions,
					   const struct decision *decision)
{
	const struct fabric_port *edge = fabric_edge_port(decision->seen);
	const struct decision *other =
		edge ? pinned_to(decisions, edge->node->guid, edge->number) : NULL;

	if (!other || other->status != PORT_MISPLACED)
		return NULL;
	edge = fabric_edge_port(other->seen);
	return edge && pinned_to(decisions, edge->node->guid, edge->number) == decision ? other :
											  NULL;
}

static void describe_swap(const struct policy *policy, const struct inventory_port *one,
			  const struct inventory_port *other, struct report *report)
{
	struct short_name first = name_of_port(policy, one->guid);
	struct short_name second = name_of_port(policy, other->guid);

	array_add(&report->ports, one->guid);
	array_add(&report->ports, other->guid);
	name_ports(policy, &report->ports, &report->subject);
	buf_printf(&report->message,
		   "the cables of %s and %s are swapped, so both are misplaced and get no tenant's "
		   "keys: the first belongs on %s/%u, and the second on %s/%u",
		   first.text, second.text, one->at->name, one->at_port, other->at->name,
		   other->at_port);
	buf_puts(&report->fix,
		 "swap the two cables back, or correct `at` in the inventory and apply");
}

static void describe_move(const struct policy *policy, const struct decision *decision,
			  struct report *report)
{
	const struct fabric_port *edge = fabric_edge_port(decision->seen);

	array_add(&report->ports, decision->guid);
	policy_port_name(policy, decision->guid, &report->subject);
	buf_printf(&report->message, "%s is misplaced: it is pinned to %s/%u but cabled to ",
		   buf_text(&report->subject), decision->port->at->name, decision->port->at_port);
	if (edge)
		cabling_name(policy, edge, &report->message);
	else
		buf_puts(&report->message, "no switch port");
	buf_puts(&report->message, ", and gets no tenant's keys");
	buf_puts(&report->fix, "move the cable back, or correct `at` in the inventory and apply");
}

void misplaced_raise(struct engine *engine, const struct decision *decision, struct guids *replaced)
{
	const struct decisions *decisions = engine->decisions;
	const struct inventory_switch *old = decision->port->at;
	const struct decision *other = swapped_with(decisions, decision);
	const struct fabric_node *new;
	struct report report = { 0 };
	struct names hit = { 0 };

	if (array_find(replaced, &old->guid, compare_guids) ||
	    (other && other->guid < decision->guid))
		return;
	new = switch_replacement(decisions, old);
	if (new) {
		array_insert(replaced, array_position(replaced, &old->guid, compare_guids),
			     old->guid);
		describe_replacement(decisions, old, new, &report);
	} else if (other) {
		describe_swap(decisions->policy, decision->port, other->port, &report);
	} else {
		describe_move(decisions->policy, decision, &report);
	}
	hit_by_ports(decisions, &report.ports, &hit);
	hit_report(engine, ALARM_QUARANTINE,
		   (struct alarm){ .subject = buf_text(&report.subject),
				   .message = buf_text(&report.message),
				   .fix = buf_text(&report.fix) },
		   ONSET_RECORDED, &hit);
	array_free(&hit);
	array_free(&report.ports);
	buf_free(&report.subject);
	buf_free(&report.message);
	buf_free(&report.fix);
}
