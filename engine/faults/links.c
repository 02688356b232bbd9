/* SPDX-License-Identifier: BSD-2-Clause */
/* The faults of single links. */
#include "engine/faults/links.h"

#include "engine/faults/counters.h"
#include "engine/faults/rates.h"
#include "engine/ports/hit.h"
#include "engine/ports/ports.h"
#include "lib/base/keyed.h"

static void name_end(const struct policy *policy, const struct cable *cable, size_t end,
		     struct buf *out)
{
	if (end && cable->endport)
		policy_port_name(policy, cable->endport, out);
	else
		switch_port_name(policy, cable->ends[end].node_guid, cable->ends[end].number, out);
}

static void name_cable(const struct policy *policy, const struct cable *cable, size_t first,
		       struct buf *out)
{
	name_end(policy, cable, first, out);
	buf_puts(out, " to ");
	name_end(policy, cable, !first, out);
}

static void add_reach(struct fault *fault, const struct cable *cable)
{
	if (cable->endport)
		array_add(&fault->ports, cable->endport);
	for (size_t i = 0; !cable->endport && i < ARRAY_SIZE(cable->ends); i++) {
		array_add(&fault->switches, cable->ends[i].node_guid);
		array_add(&fault->sides, cable->ends[i].node_guid);
	}
}

/* Its subject is the switch port, and its message begins "the link from A to B ". */
static struct fault begin_fault(const struct policy *policy, enum alarm_kind kind,
				const struct cable *cable)
{
	struct fault fault = { .kind = kind };

	name_end(policy, cable, 0, &fault.subject);
	buf_puts(&fault.message, "the link from ");
	name_cable(policy, cable, cable->endport != 0, &fault.message);
	buf_putc(&fault.message, ' ');
	add_reach(&fault, cable);
	return fault;
}

static void add_errors(struct search *search, const struct cable *cable)
{
	const struct policy *policy = search->decisions->policy;
	struct fault fault = begin_fault(policy, ALARM_LINK_ERRORS, cable);
	const char *separator = ": ";

	buf_puts(&fault.message,
		 cable->up ? "has rising errors" : "had rising errors, and is down");
	for (size_t i = 0; i < ARRAY_SIZE(cable->ends); i++) {
		size_t length = fault.message.length;

		buf_puts(&fault.message, separator);
		counters_describe(&cable->ends[i], &fault.message);
		if (fault.message.length == length + strlen(separator)) {
			buf_truncate(&fault.message, length);
			continue;
		}
		buf_puts(&fault.message, " at ");
		name_end(policy, cable, i, &fault.message);
		separator = ", and ";
	}
	buf_printf(&fault.fix,
		   "reseat, clean or replace the cable; the alarm ends after %d minutes with no "
		   "error, or with `ibtenant waive %s --reason TEXT`",
		   QUIET_MINUTES, buf_text(&fault.subject));
	fault_add(search, &fault);
}

static void add_if_degraded(struct search *search, const struct cable *cable)
{
	struct buf how = { 0 };
	struct fault fault;

	if (!rate_is_degraded(search->cables, search->decisions, cable, &how)) {
		buf_free(&how);
		return;
	}
	fault = begin_fault(search->decisions->policy, ALARM_LINK_DEGRADED, cable);
	buf_puts(&fault.message, buf_text(&how));
	fault.message.failed |= how.failed;
	buf_printf(&fault.fix,
		   "reseat or replace the cable, and check both ends with `ibportstate`; if that "
		   "rate is meant, run `ibtenant waive %s --reason TEXT`",
		   buf_text(&fault.subject));
	fault_add(search, &fault);
	buf_free(&how);
}

/* `lost` has cables, under the GUID of the switch to blame. */
static void add_lost_cables(struct search *search, const struct keyed *lost, size_t count)
{
	const struct policy *policy = search->decisions->policy;
	struct fault fault = { .kind = ALARM_LINK_DOWN, .onset = ONSET_SHOWN };

	name_switch(policy, lost[0].key, &fault.subject);
	if (count > 1)
		buf_printf(&fault.message, "%zu links between switches are down: ", count);
	else
		buf_puts(&fault.message, "a link between switches is down: ");
	buf_printf(&fault.fix,
		   "check the cable%s at both ends; for one that was removed on purpose, run "
		   "`ibtenant waive ",
		   plural((int64_t)count));
	for (size_t i = 0; i < count; i++) {
		const struct cable *cable = lost[i].item;
		size_t near = cable->ends[0].node_guid != lost[0].key;

		buf_puts(&fault.message, i ? ", " : "");
		name_cable(policy, cable, near, &fault.message);
		if (!i)
			name_end(policy, cable, near, &fault.fix);
		add_reach(&fault, cable);
	}
	buf_puts(&fault.fix, " --reason TEXT`");
	fault_add(search, &fault);
}

static size_t count_key(const struct keyed_list *list, uint64_t key)
{
	size_t first = array_position(list, &key, compare_guids), end = first;

	while (end < list->count && list->items[end].key == key)
		end++;
	return end - first;
}

/* `ends` has each cable under both its switches. The one that has lost more gets the alarm. */
static void blame_switches(struct search *search, struct keyed_list *ends)
{
	struct keyed_list blamed = { 0 };

	search->found.failed |= !keyed_sort(ends);
	array_for_each(end, ends) {
		const struct cable *cable = end->item;
		uint64_t first = cable->ends[0].node_guid, second = cable->ends[1].node_guid;

		if (end->key == (count_key(ends, second) > count_key(ends, first) ? second : first))
			array_add(&blamed, *end);
	}
	search->found.failed |= blamed.failed;
	for (size_t at = 0, count; at < blamed.count; at += count) {
		count = count_key(&blamed, blamed.items[at].key);
		add_lost_cables(search, blamed.items + at, count);
	}
	array_free(&blamed);
}

/* `lost` has the cables that are down, by endport. Returns false if the port needs no alarm. */
static bool add_down_port(const struct search *search, const struct keyed_list *lost,
			  const struct inventory_port *port, struct fault *fault)
{
	const struct keyed *known = array_find(lost, &port->guid, compare_guids);
	const struct cable *cable = known ? known->item : NULL;
	struct cable_end end = { .node_guid = port->at ? port->at->guid : 0,
				 .number = port->at_port };
	const struct decision *usurper;
	const struct fabric_port *edge;

	if (cable)
		end = cable->ends[0];
	edge = cable_port(search->decisions->fabric, &end);
	usurper = edge && edge->peer ? decisions_find(search->decisions, edge->peer->guid) : NULL;
	/* Another card in its place is quarantined, and a flapping link has its alarm too. */
	if ((usurper && port_is_quarantined(usurper->status)) || (cable && cable->faulty) ||
	    array_find(&search->explained, &port->guid, compare_guids) ||
	    port_is_out_for_repair(port))
		return false;
	buf_puts(&fault->message, fault->ports.count ? ", " : "");
	policy_port_name(search->decisions->policy, port->guid, &fault->message);
	if (end.node_guid) {
		buf_puts(&fault->message, " at ");
		switch_port_name(search->decisions->policy, end.node_guid, end.number,
				 &fault->message);
	}
	array_add(&fault->ports, port->guid);
	return true;
}

static void add_if_partly_down(struct search *search, const struct keyed_list *lost,
			       const struct host *host, bool may_be_booting)
{
	struct fault fault = { .kind = ALARM_PORT_DOWN };
	size_t up = 0, down = 0;

	for (size_t i = 0; i < host->port_count; i++)
		up += fabric_find_endport(search->decisions->fabric, host->ports[i]->guid) != NULL;
	for (size_t i = 0; up && up < host->port_count && i < host->port_count; i++) {
		const struct fabric_port *seen =
			fabric_find_endport(search->decisions->fabric, host->ports[i]->guid);
		const struct cable *cable = cable_on(search->cables, seen);

		may_be_booting &= !(cable && cable->was_up);
		down += !seen && add_down_port(search, lost, host->ports[i], &fault);
	}
	if (!down)
		return;
	fault.onset = may_be_booting ? ONSET_WARNED : ONSET_SHOWN;
	buf_puts(&fault.subject, host->name);
	buf_printf(&fault.message, " %s down, while the host has %zu of its %zu ports up",
		   down > 1 ? "are" : "is", up, host->port_count);
	buf_printf(&fault.fix,
		   "check the cable and the card, with `ibstat` on the host; to take the host out "
		   "of service, run `ibtenant isolate --repair %s`; take a port that is gone for "
		   "good out of the inventory",
		   host->name);
	fault_add(search, &fault);
}

static bool has_both_switches(const struct fabric *fabric, const struct cable *cable)
{
	return fabric_find_node(fabric, cable->ends[0].node_guid) &&
	       (cable->endport || fabric_find_node(fabric, cable->ends[1].node_guid));
}

/* An aggregation node's link is inside a switch, and has a rate of its own. */
static bool is_excused(const struct decisions *decisions, const struct cable *cable)
{
	const struct policy *policy = decisions->policy;
	const struct fabric_port *port;

	if (!cable->endport)
		return false;
	port = fabric_find_endport(decisions->fabric, cable->endport);
	return (port && fabric_is_aggregation_node(port->node)) ||
	       port_is_out_for_repair(policy_find_port(policy, cable->endport)) ||
	       port_is_out_for_repair(
		       policy_port_at(policy, cable->ends[0].node_guid, cable->ends[0].number));
}

void find_bad_links(struct search *search)
{
	const struct policy *policy = search->decisions->policy;
	struct keyed_list to_hosts = { 0 }, between_switches = { 0 };
	/* At the first sweep, every host would seem to be booting. */
	bool has_past = false;

	array_for_each(cable, search->cables) {
		has_past |= cable->was_up;
		if (!cable->up && !has_both_switches(search->decisions->fabric, cable))
			continue;
		if (is_excused(search->decisions, cable)) {
			/* Errors from before or during a repair say nothing of the link after it.
			 */
			counters_forgive(cable);
			continue;
		}
		if (cable->faulty)
			add_errors(search, cable);
		if (cable->up) {
			add_if_degraded(search, cable);
		} else if (cable->endport) {
			array_add(&to_hosts, (struct keyed){ cable->endport, { cable } });
		} else if (!cable->faulty) {
			uint64_t first = cable->ends[0].node_guid,
				 second = cable->ends[1].node_guid;

			array_add(&between_switches, (struct keyed){ first, { cable } });
			if (second != first)
				array_add(&between_switches, (struct keyed){ second, { cable } });
		}
	}
	blame_switches(search, &between_switches);
	search->found.failed |= !keyed_sort(&to_hosts);
	for (size_t i = 0; i < policy->host_count; i++)
		add_if_partly_down(search, &to_hosts, &policy->hosts[i], has_past);
	array_free(&to_hosts);
	array_free(&between_switches);
}
