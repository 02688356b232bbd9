/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads classes out of a port's tables, and matches a policy's classes to them. */
#include "policy/qos/running.h"

static unsigned int weight_of(const struct qos_weight *table, unsigned int lane)
{
	unsigned int weight = 0;

	for (size_t i = 0; i < QOS_MAX_LANES; i++)
		weight += table[i].lane == lane ? table[i].weight : 0;
	return weight;
}

bool qos_running_from_tables(struct qos_running *running, const struct qos_tables *tables)
{
	struct qos_running found = { .policed = running->policed };
	unsigned int total = 0, lanes_taken = 0, scale;

	for (size_t i = 0; i < QOS_MAX_LANES; i++)
		total += tables->low[i].weight;
	/* Weights are shares times a scale. Those add up to 100, or 101 with SL 0's minimum. */
	scale = total / 100;
	if (!scale || (total != 100 * scale && total != 101 * scale) || tables->lane_of[0] ||
	    weight_of(tables->high, 0))
		return false;
	for (uint8_t sl = 1; sl < QOS_LEVELS; sl++) {
		unsigned int lane = tables->lane_of[sl], low = weight_of(tables->low, lane);
		bool high = weight_of(tables->high, lane);

		if (lane == QOS_DROP_LANE)
			return false;
		if (!lane || (!low && !high))
			continue;
		if (lanes_taken >> lane & 1 || low % scale || (low && high))
			return false;
		lanes_taken |= 1u << lane;
		found.levels |= 1u << sl;
		found.by_sl[sl] =
			(struct qos_class){ .sl = sl, .share = low / scale, .high_priority = high };
	}
	*running = found;
	return true;
}

/*
 * How well a class fits an SL, with the weightiest reason in the highest bit; 0 for not at all.
 * Without its share it fits only one of `own`, as any other may be a class's that we do not know.
 */
static unsigned int fit(const struct qos_running *running, const struct qos_class *class,
			const struct qos_evidence *evidence, unsigned int sl, uint16_t own)
{
	const struct qos_class *found = &running->by_sl[sl];
	bool policed = running->policed >> sl & 1;
	bool same_weight = found->sl && found->share == class->share &&
			   found->high_priority == class->high_priority;
	bool same_ports = policed && evidence->has_ports && own >> sl & 1;
	/* Of two SLs that are open to the same ports, the class with less choice picks first. */
	unsigned int ruled_out = __builtin_popcount(evidence->closed);

	if (evidence->closed >> sl & 1 || !(same_weight || same_ports))
		return 0;
	return evidence->has_ports << 8 | same_weight << 7 | (policed == class->police) << 6 |
	       ruled_out << 1 | (class->sl == sl);
}

bool qos_match_levels(const struct qos_running *running, const struct qos_evidence *evidence,
		      struct qos_class *classes, size_t count)
{
	unsigned int settled = 0; /* a bit for each class */
	uint16_t taken = 0, own = 0;
	bool changed = false;

	for (size_t i = 0; i < count; i++) {
		own |= 1u << classes[i].sl;
		settled |= classes[i].sl_stated << i;
		taken |= classes[i].sl_stated << classes[i].sl;
	}
	for (;;) {
		unsigned int best = 0, best_sl = 0;
		size_t best_class = 0;

		for (size_t i = 0; i < count; i++) {
			for (unsigned int sl = 1; !(settled >> i & 1) && sl < QOS_LEVELS; sl++) {
				unsigned int score =
					fit(running, &classes[i], &evidence[i], sl, own);

				if (score <= best || taken >> sl & 1)
					continue;
				best = score;
				best_sl = sl;
				best_class = i;
			}
		}
		if (!best)
			break;
		changed |= classes[best_class].sl != best_sl;
		classes[best_class].sl = best_sl;
		settled |= 1u << best_class;
		taken |= 1u << best_sl;
	}
	for (size_t i = 0; i < count; i++)
		if (!(settled >> i & 1) && taken >> classes[i].sl & 1)
			classes[i].sl = 0;
	return changed;
}
