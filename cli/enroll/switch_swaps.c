/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the missing switch that a new one stands in for. A leaf is told by the hosts on it. The
 * inventory has no cables between switches, so a spine is told by its name, or by being the only
 * one.
 */
#include <inttypes.h>

#include "cli/enroll/update.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"

static bool is_missing(const struct update *update, const struct inventory_switch *listed)
{
	if (!listed || fabric_find_node(update->added.fabric, listed->guid))
		return false;
	array_for_each(swap, &update->switch_swaps)
		if (swap->old == listed)
			return false;
	return true;
}

static bool has_consent(const struct update *update, const struct inventory_switch *listed)
{
	return array_find(&update->accepted_switches, &listed->guid, compare_guids);
}

/* The port of the inventory that is cabled to this port of the switch, if it has a pin. */
static const struct inventory_port *pinned_on(const struct update *update,
					      const struct fabric_node *node, unsigned int number)
{
	const struct fabric_port *peer = node->ports[number].peer;
	const struct inventory_port *hca =
		peer && peer->guid ? policy_find_port(update->added.known, peer->guid) : NULL;

	return hca && hca->at ? hca : NULL;
}

static size_t count_pinned(const struct update *update, const struct fabric_node *node)
{
	size_t count = 0;

	for (unsigned int n = 1; n <= node->port_count; n++)
		count += pinned_on(update, node, n) != NULL;
	return count;
}

/* Most of the pinned HCAs are its own, and on the same port numbers unless the operator names it.
 */
static const struct inventory_switch *match_by_hosts(const struct update *update,
						     const struct fabric_node *node)
{
	size_t pinned = count_pinned(update, node);

	for (unsigned int n = 1; n <= node->port_count; n++) {
		const struct inventory_port *first = pinned_on(update, node, n);
		size_t own = 0;

		if (!first || !is_missing(update, first->at))
			continue;
		for (unsigned int m = n; m <= node->port_count; m++) {
			const struct inventory_port *hca = pinned_on(update, node, m);

			own += hca && hca->at == first->at &&
			       (hca->at_port == m || has_consent(update, hca->at));
		}
		if (2 * own > pinned)
			return first->at;
	}
	return NULL;
}

static bool has_hosts(const struct fabric_node *node)
{
	for (unsigned int n = 1; n <= node->port_count; n++) {
		const struct fabric_port *peer = node->ports[n].peer;

		if (peer && peer->node->type != NODE_SWITCH &&
		    !fabric_is_aggregation_node(peer->node))
			return true;
	}
	return false;
}

/* A managed switch comes from the factory as "switch-" and the end of its MAC address. */
static bool has_own_name(const struct enrolled_switch *sw)
{
	const char *end = sw->name + strlen(SWITCH_PREFIX);

	if (sw->unnamed || strncmp(sw->name, SWITCH_PREFIX, strlen(SWITCH_PREFIX)) != 0)
		return !sw->unnamed;
	return sw->row || strlen(end) != 6 || end[strspn(end, "0123456789abcdef")];
}

/* Moves the new switch from the additions to the swaps. */
static void add_swap(struct update *update, struct enrolled_switch *sw,
		     const struct inventory_switch *old)
{
	array_add(&update->switch_swaps,
		  (struct switch_swap){ old, sw->node, old && has_consent(update, old) });
	sw->node = NULL;
}

/* Counts the missing switches, or those with consent. `*last` is one of them. */
static size_t count_missing(const struct update *update, bool with_consent,
			    const struct inventory_switch **last)
{
	const struct policy *policy = update->added.known;
	size_t count = 0;

	for (size_t i = 0; i < policy->switch_count; i++) {
		if (!is_missing(update, &policy->switches[i]) ||
		    (with_consent && !has_consent(update, &policy->switches[i])))
			continue;
		*last = &policy->switches[i];
		count++;
	}
	return count;
}

/* Whether the operator says that a missing leaf was replaced. Its hosts may be new as well. */
static bool expects_leaf(const struct update *update)
{
	const struct policy *policy = update->added.known;

	for (size_t i = 0; i < policy->port_count; i++) {
		const struct inventory_switch *at = policy->ports[i].at;

		if (at && has_consent(update, at) && is_missing(update, at))
			return true;
	}
	return false;
}

static bool may_be_spare(const struct update *update, const struct enrolled_switch *sw,
			 bool with_consent, bool leaf)
{
	if (!sw->node || (leaf ? count_pinned(update, sw->node) : has_hosts(sw->node)))
		return false;
	return with_consent ? !sw->row : !has_own_name(sw);
}

/* A doubtful switch is held back, because once enrolled it could not take another's place. */
static void match_spares(struct update *update)
{
	const struct inventory_switch *old = NULL;
	size_t missing = count_missing(update, true, &old), spares = 0;
	bool with_consent = missing, leaf = expects_leaf(update);

	if (!with_consent)
		missing = count_missing(update, false, &old);
	array_for_each(sw, &update->added.switches)
		spares += may_be_spare(update, sw, with_consent, leaf);
	array_for_each(sw, &update->added.switches)
		if (missing && may_be_spare(update, sw, with_consent, leaf))
			add_swap(update, sw, missing == 1 && spares == 1 ? old : NULL);
}

static void name_missing(const struct update *update, struct buf *out)
{
	const struct policy *policy = update->added.known;
	struct ARRAY_OF(const char *) names = { 0 };

	for (size_t i = 0; i < policy->switch_count; i++)
		if (is_missing(update, &policy->switches[i]))
			array_add(&names, policy->switches[i].name);
	hostlist_compress(names.items, names.count, ",", out);
	array_free(&names);
}

static void report(const struct update *update, const struct switch_swap *swap, const char *missing,
		   struct diags *diags)
{
	size_t pinned = count_pinned(update, swap->node);
	struct buf hosts = { 0 };

	if (pinned)
		buf_printf(&hosts, ", and the %zu enrolled port%s on it stay%s quarantined", pinned,
			   plural((int64_t)pinned), pinned == 1 ? "s" : "");
	if (swap->old)
		diag_warning(diags, swap->old->place,
			     "%s is gone, and the new switch 0x%016" PRIx64
			     " (\"%s\") seems to be in its place, so it is not enrolled%s; if the "
			     "switch was replaced, add --accept-swap %s",
			     swap->old->name, swap->node->guid, swap->node->description,
			     buf_text(&hosts), swap->old->name);
	else
		diag_warning(
			diags, NOWHERE,
			"the new switch 0x%016" PRIx64
			" (\"%s\") may replace %s, so it is not enrolled; say which switch it is "
			"with a line 0x%016" PRIx64
			" \"NAME\" in a file for --node-name-map, and add --accept-swap NAME if it "
			"replaces one",
			swap->node->guid, swap->node->description, missing, swap->node->guid);
	buf_free(&hosts);
}

static void report_all(struct update *update, struct diags *diags)
{
	const struct inventory_switch *unmatched = NULL;
	bool any_in_doubt = false;
	struct buf missing = { 0 };

	name_missing(update, &missing);
	array_for_each(swap, &update->switch_swaps) {
		any_in_doubt |= !swap->old;
		update->unsettled += !swap->accepted;
		if (!swap->accepted)
			report(update, swap, buf_text(&missing), diags);
	}
	if (!any_in_doubt && count_missing(update, true, &unmatched)) {
		update->unsettled++;
		diag_warning(
			diags, unmatched->place,
			"%s is gone, but no new switch is in its place; check the new one's power "
			"and cables",
			unmatched->name);
	} else if (!any_in_doubt && missing.length) {
		diag_note(diags, NOWHERE,
			  "the inventory keeps these switches, which the fabric lacks: %s",
			  buf_text(&missing));
	}
	buf_free(&missing);
}

bool update_match_switches(struct update *update, struct diags *diags)
{
	struct enrollment *added = &update->added;

	array_for_each(sw, &added->switches) {
		const struct inventory_switch *old = match_by_hosts(update, sw->node);

		if (!enrollment_claimed_switch(added, sw))
			return false;
		if (old)
			add_swap(update, sw, old);
	}
	array_for_each(sw, &added->switches) {
		const struct inventory_switch *old = switch_named(added->known, sw->name);

		if (sw->node && is_missing(update, old))
			add_swap(update, sw, old);
	}
	match_spares(update);
	array_keep_if(sw, &added->switches, sw->node);
	report_all(update, diags);
	return !update->switch_swaps.failed;
}
