/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether a rail's two ports are there, cabled as the inventory says, and not isolated. */
#include "cli/diagnose/diagnosis.h"
#include "lib/base/clock.h"
#include "lib/base/hostlist.h"
#include "policy/explain.h"

#define MISSING_SWITCH_FIX \
	"check its power and its uplinks; 'ibtenant show switches' shows who else is on it"

static bool is_blamed(const struct diagnosis *run, const char *name)
{
	array_for_each(finding, &run->findings)
		if ((*finding)->kind == FINDING_SWITCH_MISSING &&
		    !strcmp((*finding)->subject, name))
			return true;
	return false;
}

/* The inventory's missing switches that no finding is about yet, as a host list; or NULL. */
static const char *list_missing_switches(struct diagnosis *run)
{
	struct ARRAY_OF(const char *) names = { 0 };
	struct buf list = { 0 };

	for (size_t i = 0; i < run->policy->switch_count; i++) {
		const struct inventory_switch *known = &run->policy->switches[i];

		if (!fabric_find_node(run->decisions->fabric, known->guid) &&
		    !is_blamed(run, known->name))
			array_add(&names, known->name);
	}
	run->failed |= names.failed;
	if (names.count)
		hostlist_compress(names.items, names.count, ",", &list);
	array_free(&names);
	return list.length || list.failed ? phrase_of(run, &list) : NULL;
}

static const struct fabric_port *first_blind_port(const struct diagnosis *run)
{
	const struct fabric *fabric = run->decisions->fabric;

	for (size_t i = 0; i < fabric->node_count; i++) {
		const struct fabric_node *node = fabric->nodes[i];

		for (unsigned int n = 1; node->type == NODE_SWITCH && n <= node->port_count; n++)
			if (discovered_port_is_blind(live_discovery(run->live), &node->ports[n]))
				return &node->ports[n];
	}
	return NULL;
}

void survey_fabric(struct diagnosis *run)
{
	run->missing_switches = list_missing_switches(run);
	run->blind = first_blind_port(run);
}

void check_other_switches(struct diagnosis *run)
{
	const char *list = list_missing_switches(run);
	bool several = list && strpbrk(list, ",[");

	if (list)
		add_finding(run, NULL,
			    (struct finding){
				    EFFECT_WARNING, FINDING_SWITCH_MISSING, list,
				    .message = phrase(
					    run,
					    "%s %s %s missing from the fabric; the routes that "
					    "arrive do without, perhaps with less bandwidth",
					    several ? "switches" : "switch", list,
					    several ? "are" : "is"),
				    .fix = MISSING_SWITCH_FIX });
}

/* The switch port that a port is pinned to; NULL if it has no pin, or the fabric lacks that. */
static const struct fabric_port *pin_of(const struct diagnosis *run,
					const struct inventory_port *port)
{
	const struct fabric_node *node =
		port && port->at ? fabric_find_node(run->decisions->fabric, port->at->guid) : NULL;

	return node && node->type == NODE_SWITCH && port->at_port <= node->port_count ?
		       &node->ports[port->at_port] :
		       NULL;
}

static bool host_is_absent(const struct diagnosis *run, const struct host *host)
{
	for (size_t i = 0; host && i < host->port_count; i++)
		if (fabric_find_endport(run->decisions->fabric, host->ports[i]->guid))
			return false;
	return host;
}

static struct finding cause_of_no_link(struct diagnosis *run, const struct decision *end,
				       const struct fabric_port *pin)
{
	const struct port_info *info = pin ? port_info_of(run, pin) : NULL;
	const struct host *host = end->port->host;
	const char *name = end_name(run, end), *where = "";

	if (pin)
		where = phrase(run, " at %s", device_port_name(run, pin));
	else if (run->missing_switches)
		where = phrase(run, ", and may be cabled to %s, which the fabric lacks",
			       run->missing_switches);
	if (info && info->physical_state == PHYSICAL_DISABLED)
		return (struct finding){ EFFECT_FAULT, FINDING_PORT_DOWN, name,
					 .message = phrase(
						 run, "%s is down: its switch port%s is disabled",
						 name, where),
					 .fix = "see in 'ibtenant status' whether the plugin did "
						"that; ibportstate enables it" };
	if (!host_is_absent(run, host))
		return (struct finding){ EFFECT_FAULT, FINDING_PORT_DOWN, name,
					 .message = phrase(run, "%s is down: it has no link%s",
							   name, where),
					 .fix = "check its cable and its card" };
	return (struct finding){
		EFFECT_FAULT, FINDING_HOST_OFF, host->name,
		.message = phrase(run,
				  "%s is switched off or unplugged: none of its ports has a link%s",
				  host->name, pin ? "" : where),
		.fix = "switch it on; if it is running, check its driver and its cables"
	};
}

static struct finding cause_of_absence(struct diagnosis *run, const struct decision *end)
{
	const struct inventory_switch *at = end->port->at;
	const struct fabric_port *pin = pin_of(run, end->port);
	const struct fabric_port *blind = pin ? pin : run->blind;
	const char *name = end_name(run, end);

	if (at && !fabric_find_node(run->decisions->fabric, at->guid))
		return (struct finding){
			EFFECT_FAULT, FINDING_SWITCH_MISSING, at->name,
			.message = phrase(
				run, "switch %s is missing from the fabric, and %s is cabled to it",
				at->name, name),
			.fix = MISSING_SWITCH_FIX
		};
	if (pin && pin->peer)
		return (struct finding){
			EFFECT_FAULT, FINDING_CABLING, name,
			.message = phrase(
				run, "%s is not on the fabric, and its switch port %s has %s", name,
				device_port_name(run, pin), device_port_name(run, pin->peer)),
			.fix = "cable it back; if its card was replaced, run 'ibtenant enroll "
			       "--update'"
		};
	/* Without a pin, the port could be behind any switch port at which nothing answered. */
	if (blind && discovered_port_is_blind(live_discovery(run->live), blind))
		return (struct finding){ EFFECT_UNKNOWN, FINDING_UNREAD, name,
					 .message = phrase(run,
							   "%s was not found, but nothing answers "
							   "behind %s, which may have a link",
							   name, device_port_name(run, blind)),
					 .fix = "check that the host is not hung, the M_Key, and "
						"that no two cards have one GUID" };
	return cause_of_no_link(run, end, pin);
}

static struct finding cause_of_isolation(struct diagnosis *run,
					 const struct isolated_host *isolated)
{
	char since[TIME_TEXT_SIZE];

	return (struct finding){
		EFFECT_FAULT, FINDING_ISOLATED, isolated->name,
		.message = phrase(
			run, "%s is %s, so the policy gives it no tenant's key (since %.19sZ%s%s)",
			isolated->name, isolated->repair ? "out for repair" : "isolated",
			time_format(since, isolated->since), isolated->reason ? ": " : "",
			isolated->reason ? isolated->reason : ""),
		.fix = phrase(run, "leave it out of the job, or run 'ibtenant release %s'",
			      isolated->name)
	};
}

bool check_ends(struct diagnosis *run, struct rail *rail)
{
	for (size_t i = 0; i < ARRAY_SIZE(rail->ends); i++) {
		const struct decision *end = rail->ends[i];

		if (end->port && end->port->isolated)
			add_finding(run, rail, cause_of_isolation(run, end->port->isolated));
		if (end->port && !end->seen && !port_is_out_for_repair(end->port))
			add_finding(run, rail, cause_of_absence(run, end));
	}
	return rail->ends[0]->seen && rail->ends[1]->seen;
}

/* The cards are where they were, and it is the inventory that is out of date. */
static bool describe_new_switch(struct diagnosis *run, const struct decision *end,
				struct finding *cause)
{
	const struct fabric_port *edge = fabric_edge_port(end->seen);
	const struct inventory_switch *old = end->port->at;

	if (!edge || policy_find_switch(run->policy, edge->node->guid) ||
	    fabric_find_node(run->decisions->fabric, old->guid))
		return false;
	cause->message =
		phrase(run,
		       "switch %s seems to have been replaced: it is missing, and %s is on "
		       "%s, which the inventory lacks",
		       old->name, cause->subject, switch_label(run, edge->node));
	cause->fix = phrase(
		run, "run 'ibtenant enroll --update --accept-swap %s', and then 'ibtenant apply'",
		old->name);
	cause->kind = FINDING_SWITCH_MISSING;
	cause->subject = old->name;
	return true;
}

static void describe_miscabling(struct diagnosis *run, const struct decision *end,
				struct finding *cause)
{
	const struct fabric_port *pin = pin_of(run, end->port), *edge = end->seen->peer;
	const struct fabric_port *other = pin ? pin->peer : NULL;
	const char *name = cause->subject, *at = edge ? device_port_name(run, edge) : "no switch";

	if (describe_new_switch(run, end, cause))
		return;
	cause->kind = FINDING_CABLING;
	if (!other || !edge || pin_of(run, policy_find_port(run->policy, other->guid)) != edge) {
		cause->message =
			phrase(run, "%s is misplaced: it is cabled to %s, and belongs on %s/%u",
			       name, at, end->port->at->name, end->port->at_port);
		return;
	}
	/* Both cards' rails are to find the same cause. */
	if (other->guid < end->guid)
		cause->subject = device_port_name(run, other);
	cause->message =
		phrase(run,
		       "the cables of %s and %s are swapped, so both are misplaced: %s is on %s, "
		       "and belongs on %s",
		       name, device_port_name(run, other), name, at, device_port_name(run, pin));
	cause->fix = phrase(run, "swap the cables at %s and %s", at, device_port_name(run, pin));
}

/* Only the plugin acts on a quarantine, so the port may have a key that works all the same. */
void check_quarantine(struct diagnosis *run, struct rail *rail)
{
	for (size_t i = 0; i < ARRAY_SIZE(rail->ends); i++) {
		const struct decision *end = rail->ends[i];

		if (!end->seen || !port_is_quarantined(end->status) ||
		    (end->status == PORT_ISOLATED && end->port->isolated))
			continue;
		struct finding cause = { rail->pkey ? EFFECT_WARNING : EFFECT_FAULT,
					 FINDING_QUARANTINE, end_name(run, end),
					 .fix = explain_quarantine_fix(end->status) };

		if (end->status == PORT_MISPLACED)
			describe_miscabling(run, end, &cause);
		else
			cause.message =
				phrase(run, "%s is %s, so the policy gives it no tenant's key",
				       cause.subject, port_status_name(end->status));
		add_finding(run, rail, cause);
	}
}
