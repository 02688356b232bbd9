/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns the old QoS rules by key into classes, with shares from the old VLArb weights. */
#include "cli/import/draft.h"

/* Lane 0 stays with the ports that have no class. */
#define MAX_CLASSES (ASSUMED_DATA_LANES - 1)

static size_t class_count(const struct draft *draft)
{
	size_t count = 0;

	for (size_t sl = 0; sl < OLD_SL_COUNT; sl++)
		count += draft->classes[sl].used;
	return count;
}

static void give_class(struct draft *draft, uint16_t key, const struct old_qos_rule *rule,
		       struct diags *diags)
{
	const struct old_partition *partition = draft->outcome->old->by_key[key];
	bool carried = rule->sl && key != PKEY_DEFAULT &&
		       (draft->classes[rule->sl].used || class_count(draft) < MAX_CLASSES);

	draft->sections[key].has_class_rule = true;
	if (partition->ipoib && partition->broadcast.sl != rule->sl)
		diag_warning(
			diags, rule->place,
			"this rule and %s:%u disagree on the service level of 0x%04x: paths get "
			"SL %u, but its IPoIB group keeps SL %u; the policy uses SL %u for both",
			partition->place.file, partition->place.line, key, rule->sl,
			partition->broadcast.sl, carried ? rule->sl : partition->broadcast.sl);
	if (carried) {
		draft->sections[key].class_sl = rule->sl;
		draft->classes[rule->sl].used = true;
	} else if (rule->sl) {
		diag_warning(diags, rule->place, "not carried over: SL %u for 0x%04x, because %s",
			     rule->sl, key,
			     key == PKEY_DEFAULT ? "the default partition has no class" :
						   "every lane has a class already");
	}
}

static void apply_rule(struct draft *draft, const struct old_qos_rule *rule, struct diags *diags)
{
	bool matched = false;

	for (uint32_t key = rule->first_pkey; key <= rule->last_pkey; key++)
		if (draft->sections[key].name && !draft->sections[key].has_class_rule) {
			give_class(draft, (uint16_t)key, rule, diags);
			matched = true;
		}
	if (!matched)
		diag_warning(
			diags, rule->place,
			"not carried over: the rule for 0x%04x, which is no partition's key or "
			"has an earlier rule",
			rule->first_pkey);
}

static uint32_t weight_of(const struct old_lanes *lanes, size_t sl)
{
	uint8_t lane = lanes->of_sl[sl];

	return lanes->low[lane] + lanes->high[lane];
}

static void share_out(struct draft *draft)
{
	const struct old_lanes *lanes = &draft->options->lanes;
	uint32_t total = weight_of(lanes, 0);
	unsigned int left = 100 - (unsigned int)class_count(draft);

	for (size_t sl = 1; sl < OLD_SL_COUNT; sl++) {
		struct draft_class *class = &draft->classes[sl];
		uint8_t lane = lanes->of_sl[sl];

		class->high_priority = lanes->high[lane] && !lanes->high[lanes->of_sl[0]];
		if (class->used && !class->high_priority)
			total += weight_of(lanes, sl);
	}
	/* Every class keeps at least 1%, and so do the ports that have none. */
	for (size_t sl = 1; sl < OLD_SL_COUNT; sl++) {
		struct draft_class *class = &draft->classes[sl];
		unsigned int share = total ? 100 * weight_of(lanes, sl) / total : 0;

		if (!class->used || class->high_priority)
			continue;
		class->share = share > left ? left : share;
		if (!class->share)
			class->share = 1;
		left -= class->share - 1;
	}
}

void draft_add_classes(struct draft *draft, const struct old_qos_rules *rules, struct diags *diags)
{

	array_for_each(rule, rules)
		apply_rule(draft, rule, diags);
	if (!class_count(draft))
		return;
	share_out(draft);
	if (!draft->options->given)
		diag_note(
			diags, WHOLE_FILE(rules->items->place.file),
			"the classes get equal shares; add --options opensm.conf to take them from "
			"its lane weights");
	else if (!draft->options->qos)
		diag_warning(diags, WHOLE_FILE(rules->items->place.file),
			     "opensm.conf lacks `qos TRUE`, so OpenSM has ignored this file; the "
			     "policy's classes will be new to the fabric");
}
