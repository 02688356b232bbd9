/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out which HCAs and switches were swapped, recabled or added. */
#include "cli/enroll/update.h"

#include <inttypes.h>

#include "lib/base/text.h"

struct planner {
	struct update *update;
	const struct policy *policy;
	const struct fabric *fabric;
	const struct inventory_switch **listed; /* by node index, with swaps taken into account */
	bool repin;
	struct ARRAY_OF(const struct fabric_port *) moved; /* to pin once new switches have names */
	struct diags *diags;
};

static const char *port_name(struct planner *planner, const struct inventory_port *port)
{
	const char *name =
		arena_printf(planner->update->added.arena, "%s:%s", port->host->name, port->name);

	planner->update->amendments.failed |= !name;
	return name ? name : "";
}

static void amend(struct planner *planner, struct amendment amendment)
{
	struct amendments *amendments = &planner->update->amendments;

	amendments->failed |= !amendment.from || !amendment.to;
	array_add(amendments, amendment);
}

static void amend_guid(struct planner *planner, struct amendment amendment, uint64_t guid)
{
	struct arena *arena = planner->update->added.arena;
	char text[GUID_TEXT_SIZE];

	amendment.from = arena_strdup(arena, guid_format(text, amendment.guid));
	amendment.to = arena_strdup(arena, guid_format(text, guid));
	amend(planner, amendment);
}

/* The port of the inventory that is pinned to where `port`'s cable ends. */
static const struct inventory_port *pin_holder(const struct planner *planner,
					       const struct fabric_port *port)
{
	const struct fabric_port *far = port->peer;
	const struct inventory_switch *listed = far ? planner->listed[far->node->index] : NULL;

	return listed ? policy_port_at(planner->policy, listed->guid, far->number) : NULL;
}

static void consider_new_switch(struct planner *planner, const struct fabric_node *node)
{
	for (unsigned int n = 1; n <= node->port_count; n++) {
		const struct inventory_port *holder = pin_holder(planner, &node->ports[n]);

		if (!holder)
			continue;
		planner->update->unsettled++;
		diag_warning(planner->diags, holder->place,
			     "a switch (0x%016" PRIx64
			     ") is on the cable of %s, and is not enrolled; "
			     "if that is intended, remove this pin and update again",
			     node->guid, port_name(planner, holder));
		return;
	}
	enrollment_add(&planner->update->added, &node->ports[0]);
}

/* Even before the swap is accepted the pins count as the new switch's, so that one message says
 * all. */
static void swap_switch(struct planner *planner, const struct switch_swap *swap)
{
	const struct inventory_switch *old = swap->old;

	planner->listed[swap->node->index] = old;
	if (!swap->accepted)
		return;
	planner->update->added.switch_names[swap->node->index] = old->name;
	amend_guid(
		planner,
		(struct amendment){ old->guid, AMEND_SWITCH, old->name, .file = old->place.file },
		swap->node->guid);
}

static bool is_on_its_pin(const struct planner *planner, const struct inventory_port *known,
			  const struct fabric_port *port)
{
	return !known->at || pin_holder(planner, port) == known;
}

/* Whether this update moves `holder`'s pin, which leaves its place to another HCA. */
static bool gives_way(const struct planner *planner, const struct inventory_port *holder)
{
	const struct fabric_port *port = fabric_find_endport(planner->fabric, holder->guid);

	return planner->repin && port && !is_on_its_pin(planner, holder, port);
}

static void consider_new_hca(struct planner *planner, const struct fabric_port *port)
{
	const struct inventory_port *holder = pin_holder(planner, port);
	const struct fabric_port *edge = fabric_edge_port(port);

	if (holder && !fabric_find_endport(planner->fabric, holder->guid)) {
		array_add(&planner->update->swaps,
			  (struct swap){ .subject = port_name(planner, holder),
					 .old = holder,
					 .hca = port });
	} else if (holder && !gives_way(planner, holder)) {
		planner->update->unsettled++;
		diag_warning(planner->diags, holder->place,
			     "the new card 0x%016" PRIx64
			     " is not enrolled: it is on the pin of %s, "
			     "which is cabled elsewhere; move the cables back, or use --repin",
			     port->guid, port_name(planner, holder));
	} else if (!edge || planner->update->added.switch_names[edge->node->index]) {
		enrollment_add(&planner->update->added, port);
	}
}

static void consider_moved_hca(struct planner *planner, const struct inventory_port *known,
			       const struct fabric_port *port)
{
	const struct inventory_port *holder = pin_holder(planner, port);
	const char *name = port_name(planner, known);
	bool pinnable = enrollment_switch_of(&planner->update->added, port);

	if (planner->repin && pinnable && (!holder || gives_way(planner, holder))) {
		array_add(&planner->moved, port);
	} else if (planner->repin && holder) {
		planner->update->unsettled++;
		diag_warning(planner->diags, known->place,
			     "%s is now on the pin of %s, which is absent; remove that port or its "
			     "pin, and update again",
			     name, port_name(planner, holder));
	} else {
		planner->update->unsettled++;
		diag_warning(
			planner->diags, known->place,
			"%s is not on its pin %s/%u, and stays quarantined; move its cable back, "
			"or accept the move with --repin",
			name, known->at->name, known->at_port);
	}
}

static void plan_switches(struct planner *planner)
{
	const struct fabric *fabric = planner->fabric;
	struct enrollment *added = &planner->update->added;

	for (size_t i = 0; i < fabric->node_count; i++) {
		if (fabric->nodes[i]->type == NODE_SWITCH)
			planner->listed[i] =
				policy_find_switch(planner->policy, fabric->nodes[i]->guid);
		if (planner->listed[i])
			added->switch_names[i] = planner->listed[i]->name;
	}
	for (size_t i = 0; i < fabric->endport_count; i++) {
		const struct fabric_node *node = fabric->endports[i]->node;

		if (node->type == NODE_SWITCH && !planner->listed[node->index] &&
		    enrollment_admits(added, i, planner->diags))
			consider_new_switch(planner, node);
	}
	added->switches.failed |= !update_match_switches(planner->update, planner->diags);
	array_for_each(swap, &planner->update->switch_swaps)
		swap_switch(planner, swap);
	/* Marks them as enrolled until they get their names. */
	array_for_each(new_switch, &added->switches)
		added->switch_names[new_switch->node->index] = "";
}

static void plan_hcas(struct planner *planner)
{
	const struct policy *policy = planner->policy;

	for (size_t i = 0; i < policy->port_count; i++)
		planner->update->absent +=
			policy->ports[i].host &&
			!fabric_find_endport(planner->fabric, policy->ports[i].guid);
	for (size_t i = 0; i < planner->fabric->endport_count; i++) {
		const struct fabric_port *port = planner->fabric->endports[i];
		const struct inventory_port *known = policy_find_port(policy, port->guid);

		if (port->node->type == NODE_SWITCH ||
		    !enrollment_admits(&planner->update->added, i, planner->diags))
			continue;
		if (!known || !known->host)
			consider_new_hca(planner, port);
		else if (!is_on_its_pin(planner, known, port))
			consider_moved_hca(planner, known, port);
	}
}

/* Rules name hosts and switches, so an update renames none. */
static void compare_with_map(const struct planner *planner)
{
	const struct map_row *first = NULL;
	const char *first_name = NULL;
	size_t count = 0;

	for (size_t i = 0; i < planner->fabric->endport_count; i++) {
		const struct fabric_port *port = planner->fabric->endports[i];
		const struct map_row *row = name_map_find(planner->update->added.map, port);
		const struct inventory_switch *sw =
			policy_find_switch(planner->policy, port->node->guid);
		const struct inventory_port *hca = policy_find_port(planner->policy, port->guid);
		const char *name = hca && hca->host ? hca->host->name : sw ? sw->name : NULL;

		if (row && name && strcasecmp(row->name, name) != 0 && !count++) {
			first = row;
			first_name = name;
		}
	}
	if (first)
		diag_warning(
			planner->diags, first->place,
			"0x%016" PRIx64
			" is %s here, but %s in the inventory, and an update renames nothing (%zu "
			"in all differ); correct one, or write a new inventory without --update",
			first->guid, first->name, first_name, count);
}

static void plan_swaps(struct planner *planner)
{
	struct update *update = planner->update;

	array_for_each(swap, &update->swaps) {
		if (swap->verdict != SWAP_ACCEPTED) {
			update->unsettled++;
			continue;
		}
		update->absent--;
		amend_guid(planner,
			   (struct amendment){ swap->old->guid, AMEND_HCA, swap->subject,
					       .file = swap->old->place.file },
			   swap->hca->guid);
	}
}

static void plan_pins(struct planner *planner)
{
	struct enrollment *added = &planner->update->added;

	for (size_t i = 0; i < planner->moved.count; i++) {
		const struct fabric_port *port = planner->moved.items[i];
		const struct inventory_port *known = policy_find_port(planner->policy, port->guid);

		amend(planner,
		      (struct amendment){ .kind = AMEND_PIN,
					  .subject = port_name(planner, known),
					  .guid = known->guid,
					  .from = arena_printf(added->arena, "%s/%u",
							       known->at->name, known->at_port),
					  .to = arena_printf(added->arena, "%s/%u",
							     enrollment_switch_of(added, port),
							     port->peer->number),
					  .file = known->place.file });
	}
}

/* Where the updated policy still names this GUID; NULL if it does not. */
static const struct place *find_mention(const struct policy *policy, uint64_t guid)
{
	const struct inventory_port *port = policy_find_port(policy, guid);

	for (size_t i = 0; !port && i < policy->assertion_count; i++) {
		const struct assertion *assertion = &policy->assertions[i];

		if (asserted_ports_have(assertion->from, assertion->from_count, guid) ||
		    asserted_ports_have(assertion->to, assertion->to_count, guid))
			return &assertion->place;
	}
	return port ? &port->place : NULL;
}

/* A replaced device that a rule names by GUID would keep its keys, and on any switch port. */
static int check_result(const struct update *update, struct diags *diags)
{
	const struct amendment *amendments = update->amendments.items;
	struct diags found = { 0 };
	struct policy *policy = policy_compile(update->bundle, &found);
	bool good = policy;

	if (!policy) {
		diags_merge(diags, &found);
		diag_error(diags, NOWHERE,
			   "the updated inventory would not be accepted, so nothing "
			   "is changed; settle the above by hand");
	}
	for (size_t i = 0; policy && i < update->amendments.count; i++) {
		const struct place *place = find_mention(policy, amendments[i].guid);

		/* An isolated host's source goes on naming the card, to keep it cut off. */
		if (!place || amendments[i].kind == AMEND_PIN || source_is_generated(place->file))
			continue;
		good = false;
		if (amendments[i].kind == AMEND_SWITCH) {
			diag_error(diags, *place,
				   "%s is the switch that was %s, and this line would go on naming "
				   "it, so "
				   "nothing is changed; take it out, and update again",
				   amendments[i].from, amendments[i].subject);
			continue;
		}
		diag_error(
			diags, *place,
			"%s is the card that was taken out of %s, and this line would go on naming "
			"it, so nothing is changed; write \"%s\" instead, and update again",
			amendments[i].from, amendments[i].subject, amendments[i].subject);
	}
	diags_free(&found);
	policy_unref(policy);
	return good ? 0 : -1;
}

int update_plan(struct update *update, struct policy *policy, const struct fabric *fabric,
		struct update_consent consent, struct diags *diags)
{
	struct planner planner = { .update = update,
				   .policy = policy,
				   .fabric = fabric,
				   .repin = consent.repin,
				   .diags = diags };
	int error;

	*update = (struct update){ 0 };
	if (enrollment_start(&update->added, fabric, policy, consent.map, diags) ||
	    !update_read_consent(update, consent.swaps, diags))
		return -1;
	planner.listed = arena_array(update->added.arena, fabric->node_count,
				     sizeof(const struct inventory_switch *));
	if (!planner.listed) {
		diag_no_memory(diags);
		return -1;
	}
	plan_switches(&planner);
	plan_hcas(&planner);
	compare_with_map(&planner);
	error = update_judge_swaps(update, policy, diags);
	if (!error)
		error = enrollment_name(&update->added, diags);
	if (!error) {
		plan_swaps(&planner);
		plan_pins(&planner);
	}
	if (!error && (planner.moved.failed || update->swaps.failed || update->amendments.failed))
		error = diag_no_memory(diags);
	array_free(&planner.moved);
	if (!error)
		update->bundle = update_rewrite(update, diags);
	return update->bundle ? check_result(update, diags) : -1;
}

void update_free(struct update *update)
{
	enrollment_free(&update->added);
	array_free(&update->amendments);
	array_free(&update->swaps);
	array_free(&update->switch_swaps);
	array_free(&update->accepted_ports);
	array_free(&update->accepted_switches);
	bundle_unref(update->bundle);
}
