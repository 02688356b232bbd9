/* SPDX-License-Identifier: BSD-2-Clause */
/* One fault for each missing switch, with the switches that are only out of reach behind it. */
#include "engine/faults/switches.h"

#include "engine/ports/hit.h"
#include "engine/ports/misplaced.h"
#include "lib/base/keyed.h"

/* Of more switches that were missing from the start, some are likely to be behind the others. */
#define MAX_UNRELATED 2

struct missing {
	uint64_t guid;           /* first, for compare_guids() */
	struct guids ports;      /* that the policy names, and that were or belong on it */
	struct guids neighbours; /* the switches that it was cabled to */
	struct missing *group;   /* the first of the missing switches that it is joined to */
	bool borders;            /* some neighbour is on the fabric */
	bool hides;              /* of a group's first: not all of the group border */
};

struct missing_list ARRAY_OF(struct missing);

static struct missing *note_if_missing(struct missing_list *list, const struct fabric *fabric,
				       uint64_t guid)
{
	size_t at = array_position(list, &guid, compare_guids);

	if (fabric_find_node(fabric, guid))
		return NULL;
	if ((at == list->count || list->items[at].guid != guid) &&
	    !array_insert(list, at, (struct missing){ .guid = guid }))
		return NULL;
	return &list->items[at];
}

static void add_once(struct guids *guids, uint64_t guid)
{
	if (!array_find(guids, &guid, compare_guids))
		array_insert(guids, array_position(guids, &guid, compare_guids), guid);
}

static void note_cable(struct missing_list *list, const struct decisions *decisions,
		       const struct cable *cable)
{
	for (size_t i = 0; i < (cable->endport ? 1U : 2U); i++) {
		uint64_t other = cable->ends[!i].node_guid;
		struct missing *missing =
			note_if_missing(list, decisions->fabric, cable->ends[i].node_guid);

		if (missing && !cable->endport) {
			add_once(&missing->neighbours, other);
			missing->borders |= fabric_find_node(decisions->fabric, other) != NULL;
		} else if (missing && policy_find_port(decisions->policy, cable->endport)) {
			add_once(&missing->ports, cable->endport);
		}
	}
}

static void missing_free(struct missing *missing)
{
	array_free(&missing->ports);
	array_free(&missing->neighbours);
}

/* A switch outside the inventory counts only if it carried something. Frees one that does not. */
static bool keep(const struct decisions *decisions, struct missing *missing)
{
	const struct inventory_switch *named = policy_find_switch(decisions->policy, missing->guid);
	bool counts = named ? !switch_replacement(decisions, named) :
			      missing->ports.count || missing->neighbours.count > 1;

	if (!counts)
		missing_free(missing);
	return counts;
}

static void list_missing(struct search *search, struct missing_list *list)
{
	const struct decisions *decisions = search->decisions;
	const struct policy *policy = decisions->policy;

	for (size_t i = 0; i < policy->switch_count; i++)
		note_if_missing(list, decisions->fabric, policy->switches[i].guid);
	array_for_each(cable, search->cables)
		if (!cable->up)
			note_cable(list, decisions, cable);
	for (size_t i = 0; list->count && i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];
		struct missing *missing =
			!decision->seen && decision->port && decision->port->at ?
				array_find(list, &decision->port->at->guid, compare_guids) :
				NULL;

		if (missing)
			add_once(&missing->ports, decision->guid);
	}
	array_for_each(missing, list) {
		array_add_all(&search->explained, missing->ports.items, missing->ports.count);
		search->found.failed |= missing->ports.failed || missing->neighbours.failed;
	}
	array_sort(&search->explained, compare_guids);
	array_keep_if(missing, list, keep(decisions, missing));
}

static bool was_never_seen(const struct missing *missing)
{
	return !missing->neighbours.count;
}

/* An absent port with no pin may be behind a switch that we never saw, if its host is running. */
static void blame_unpinned_ports(struct search *search, struct missing *missing)
{
	const struct decisions *decisions = search->decisions;
	size_t before = missing->ports.count;

	for (size_t i = 0; i < decisions->count; i++) {
		const struct inventory_port *port = decisions->ports[i].port;

		if (!decisions->ports[i].seen && port && !port->at && port->host &&
		    host_is_up(decisions->fabric, port->host) &&
		    !array_find(&search->explained, &port->guid, compare_guids))
			array_add(&missing->ports, port->guid);
	}
	for (size_t i = before; i < missing->ports.count; i++)
		array_add(&search->explained, missing->ports.items[i]);
	array_sort(&search->explained, compare_guids);
}

static bool join_neighbours(struct missing_list *list, struct missing *first)
{
	struct ARRAY_OF(struct missing *) queue = { 0 };
	bool fine;

	first->group = first;
	array_add(&queue, first);
	for (size_t head = 0; head < queue.count; head++) {
		const struct missing *missing = queue.items[head];

		first->hides |= !missing->borders;
		array_for_each(guid, &missing->neighbours) {
			struct missing *next = array_find(list, guid, compare_guids);

			if (next && !next->group) {
				next->group = first;
				array_add(&queue, next);
			}
		}
	}
	fine = !queue.failed;
	array_free(&queue);
	return fine;
}

static void form_groups(struct search *search, struct missing_list *list)
{
	struct missing *first_unseen = NULL;
	size_t unseen = 0;

	array_for_each(missing, list) {
		if (!missing->group)
			search->found.failed |= !join_neighbours(list, missing);
		if (was_never_seen(missing) && !unseen++)
			first_unseen = missing;
	}
	if (first_unseen)
		blame_unpinned_ports(search, first_unseen);
	array_for_each(missing, list) {
		if (was_never_seen(missing) && unseen > MAX_UNRELATED)
			missing->group = first_unseen;
		/* Switches that could each be reached have each failed. */
		else if (!missing->group->hides)
			missing->group = missing;
	}
}

static void describe_fix(const struct policy *policy, struct fault *fault)
{
	const char *name = buf_text(&fault->subject);

	if (fault->switches.count > 1)
		buf_puts(&fault->fix,
			 "check their power, and the cables that lead to them from this host's "
			 "switch; to retire a switch, take it out of the inventory and apply");
	else if (policy_find_switch(policy, fault->switches.items[0]))
		buf_printf(&fault->fix,
			   "check its power and its cables to other switches; if it was replaced, "
			   "run `ibtenant enroll --update --accept-swap %s`; to retire it, take it "
			   "out of the inventory and apply",
			   name);
	else
		buf_printf(&fault->fix,
			   "check its power and its cables to other switches; to retire it, run "
			   "`ibtenant waive %s --reason TEXT`",
			   name);
}

static void add_group(struct search *search, const struct keyed *members, size_t count)
{
	const struct policy *policy = search->decisions->policy;
	struct fault fault = { .kind = ALARM_SWITCH_MISSING };
	struct guids hidden = { 0 };
	bool any_borders = false, carries_others = false;

	for (size_t i = 0; i < count; i++)
		any_borders |= ((const struct missing *)members[i].item)->borders;
	for (size_t i = 0; i < count; i++) {
		const struct missing *missing = members[i].item;
		struct guids *switches =
			missing->borders || !any_borders ? &fault.switches : &hidden;

		array_add(switches, missing->guid);
		array_add_all(&fault.sides, missing->neighbours.items, missing->neighbours.count);
		array_for_each(guid, &missing->ports)
			if (!port_is_out_for_repair(policy_find_port(policy, *guid)))
				array_add(&fault.ports, *guid);
		carries_others |= !missing->ports.count;
	}
	name_switches(policy, &fault.switches, &fault.subject);
	buf_printf(&fault.message, "%s %s %s down or out of reach",
		   fault.switches.count > 1 ? "switches" : "switch", buf_text(&fault.subject),
		   fault.switches.count > 1 ? "are" : "is");
	if (hidden.count) {
		buf_puts(&fault.message, ", which also cuts off ");
		name_switches(policy, &hidden, &fault.message);
	}
	if (fault.ports.count) {
		buf_printf(&fault.message, "; that takes %zu port%s from ", fault.ports.count,
			   plural((int64_t)fault.ports.count));
		name_hosts(policy, &fault.ports, &fault.message);
	} else if (carries_others) {
		buf_puts(&fault.message, "; traffic between leaves has fewer paths");
	}
	if (fault.switches.count)
		describe_fix(policy, &fault);
	fault.message.failed |= hidden.failed || fault.switches.failed;
	if (!carries_others) {
		array_free(&fault.switches);
		array_free(&fault.sides);
	}
	array_free(&hidden);
	fault_add(search, &fault);
}

void find_missing_switches(struct search *search)
{
	struct missing_list list = { 0 };
	struct keyed_list by_group = { 0 };

	list_missing(search, &list);
	form_groups(search, &list);
	array_for_each(missing, &list)
		array_add(&by_group, (struct keyed){ missing->group->guid, { missing } });
	search->found.failed |= !keyed_sort(&by_group) || list.failed || search->explained.failed;
	for (size_t first = 0, end = 0; first < by_group.count; first = end) {
		while (end < by_group.count && by_group.items[end].key == by_group.items[first].key)
			end++;
		add_group(search, by_group.items + first, end - first);
	}
	array_for_each(missing, &list)
		missing_free(missing);
	array_free(&list);
	array_free(&by_group);
}
