/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes the QoS settings for a subnet manager without the plugin. */
#include "policy/qos/qos.h"

static void add_weights(const char *option, const struct qos_weight *table, struct buf *out)
{
	buf_printf(out, "%s %u:%u", option, table[0].lane, table[0].weight);
	for (size_t i = 1; i < QOS_MAX_LANES && table[i].weight; i++)
		buf_printf(out, ",%u:%u", table[i].lane, table[i].weight);
	buf_putc(out, '\n');
}

static void add_tables(const struct qos_tables *tables, unsigned int lanes, struct buf *options)
{
	buf_printf(options, "qos_max_vls %u\nqos_high_limit %u\n", lanes, QOS_HIGH_LIMIT);
	add_weights("qos_vlarb_high", tables->high, options);
	add_weights("qos_vlarb_low", tables->low, options);
	buf_puts(options, "qos_sl2vl");
	for (unsigned int sl = 0; sl < QOS_LEVELS; sl++)
		buf_printf(options, "%c%u", sl ? ',' : ' ', tables->lane_of[sl]);
	buf_putc(options, '\n');
}

static void name_what_is_lost(const struct policy *policy, const struct qos_tables *tables,
			      struct diags *diags)
{
	for (size_t i = 0; i < policy->class_count; i++) {
		const struct qos_class *class = &policy->classes[i];

		if (class->police)
			diag_warning(
				diags, class->place,
				"%s needs the plugin: with these files any port can send on SL %u "
				"and take the share of QoS class \"%s\"%s",
				class->police_stated ? "police = true" : "policing", class->sl,
				class->name,
				class->police_stated ? "" : "; to accept that, add police = false");
		if (class->sl_displaced)
			diag_warning(
				diags, class->place,
				"the SL that the name of QoS class \"%s\" gives is taken, so it "
				"gets SL %u, and running jobs may have another; without the "
				"plugin nothing remembers that, so state `sl` in each class",
				class->name, class->sl);
		if (tables->without_lane >> class->sl & 1)
			diag_warning(
				diags, class->place,
				"without the plugin all links get the tables of the smallest, so "
				"QoS class \"%s\" shares the lane of SL 0 everywhere",
				class->name);
	}
}

static bool states_a_level(const struct policy *policy)
{
	for (size_t i = 0; i < policy->partition_count; i++)
		if (policy->partitions[i].sl)
			return true;
	return false;
}

void qos_render(const struct decisions *decisions, const char *folder, struct buf *policy_file,
		struct buf *options, struct diags *diags)
{
	const struct policy *policy = decisions->policy;
	struct qos_capacity capacity;
	struct qos_tables tables;

	qos_path_rules(decisions, QOS_RULES_COMPLETE, policy_file);
	if (!policy->class_count && !states_a_level(policy))
		return;
	buf_printf(options, "qos TRUE\nqos_policy_file %s/" QOS_POLICY_FILE "\n", folder);
	if (!policy->class_count)
		return;
	capacity = qos_common_capacity(decisions);
	qos_tables_build(policy->classes, policy->class_count, capacity, &tables);
	add_tables(&tables, capacity.lanes, options);
	name_what_is_lost(policy, &tables, diags);
}
