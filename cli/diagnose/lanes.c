/* SPDX-License-Identifier: BSD-2-Clause */
/* Which SLs get through on a rail's paths, by the SL2VL and VLArb tables of each sender. */
#include "cli/diagnose/diagnosis.h"
#include "policy/qos/police.h"

/* What one port does with the packets that come to it by one way. */
struct hop {
	const struct fabric_port *in; /* NULL on an HCA */
	const struct fabric_port *out;
	uint8_t lane_of[SERVICE_LEVELS];
	uint16_t served; /* a bit for each VL that the arbiter gives a turn */
};

static int read_weights(struct diagnosis *run, struct hop *hop, unsigned int first_block,
			size_t entries)
{
	struct smp blocks[2];

	for (uint32_t i = 0; entries && i < vlarb_blocks(entries); i++) {
		blocks[i] =
			*read_once(run, hop->out, SMP_VLARB,
				   vlarb_modifier(first_block + i, hop->in ? hop->out->number : 0));
		if (blocks[i].error)
			return blocks[i].error;
	}
	for (unsigned int lane = 0; entries && lane < QOS_MAX_LANES; lane++)
		if (vlarb_weight(blocks, entries, lane))
			hop->served |= 1U << lane;
	return 0;
}

/* A port with one data VL has no arbiter, and need not have an SL2VL table. Returns 0 or -errno. */
static int read_hop(struct diagnosis *run, struct hop *hop)
{
	const struct fabric_port *out = hop->out;
	const struct smp *map = read_once(
		run, out, SMP_SL2VL, hop->in ? sl2vl_modifier(hop->in->number, out->number) : 0);
	int error = map->error;

	for (unsigned int sl = 0; !error && sl < SERVICE_LEVELS; sl++)
		hop->lane_of[sl] = sl2vl_lane(map->data, sl);
	if (out->data_lanes <= 1) {
		hop->served = 1;
		return error == -EPROTO ? 0 : error;
	}
	if (!error)
		error = read_weights(run, hop, VLARB_LOW, out->arbitration_low_entries);
	return error ? error : read_weights(run, hop, VLARB_HIGH, out->arbitration_high_entries);
}

/* NULL if the SL gets through; else what is wrong with its VL. */
static const char *lane_fault(const struct hop *hop, unsigned int sl)
{
	unsigned int lane = hop->lane_of[sl];

	if (lane == QOS_DROP_LANE)
		return "which drops it";
	if (lane && lane >= qos_capacity_of(hop->out).lanes)
		return "which the link does not have";
	return hop->served >> lane & 1 ? NULL : "which has no arbitration weight";
}

static const struct qos_class *class_with_sl(const struct policy *policy, unsigned int sl)
{
	for (size_t i = 0; i < policy->class_count; i++)
		if (policy->classes[i].sl == sl)
			return &policy->classes[i];
	return NULL;
}

static const char *sl_text(struct diagnosis *run, unsigned int sl)
{
	const struct qos_class *class = class_with_sl(run->policy, sl);

	if (class)
		return phrase(run, "SL %u (class %s)", sl, class->name);
	return sl ? phrase(run, "SL %u", sl) : "SL 0 (NCCL's default)";
}

static const char *use_own_sl(struct diagnosis *run, const struct rail *rail)
{
	return phrase(run, "set NCCL_IB_SL=%u", rail_sl(rail));
}

static void add_blocked(struct diagnosis *run, struct rail *rail, const struct hop *hop,
			unsigned int sl)
{
	const struct qos_class *class = class_with_sl(run->policy, sl);
	const char *way =
		hop->in ? phrase(run, " from %s", device_port_name(run, hop->in->peer)) : "";
	struct finding cause = { EFFECT_FAULT, FINDING_SL, phrase(run, "SL %u", sl),
				 .fix = use_own_sl(run, rail) };

	if (class && class->police && sl != rail_sl(rail) && hop->lane_of[sl] == QOS_DROP_LANE &&
	    hop->in && hop->in->peer->node->type != NODE_SWITCH)
		cause.message =
			phrase(run, "wrong SL: %s is policed, and %s drops what comes on it%s",
			       sl_text(run, sl), device_port_name(run, hop->in), way);
	else
		cause.message = phrase(run, "%s does not get through: %s maps it%s to VL %u, %s",
				       sl_text(run, sl), device_port_name(run, hop->out), way,
				       hop->lane_of[sl], lane_fault(hop, sl));
	if (sl == rail_sl(rail) || !sl)
		cause.fix = "that port's QoS tables are wrong: 'ibtenant status' shows whether the "
			    "plugin is mending them; without it, check OpenSM's qos options";
	add_finding(run, rail, cause);
}

static void check_hop(struct diagnosis *run, struct rail *rail, const struct hop *hop)
{
	unsigned int own = rail_sl(rail);
	/* A job sends on its class's SL if it was told to, and else on SL 0. */
	unsigned int used = run->sl == NO_SL ? 1U | 1U << own : 1U << run->sl;

	for (unsigned int sl = SERVICE_LEVELS; sl-- > 0;) {
		if (!lane_fault(hop, sl))
			continue;
		if (used >> sl & 1 && !(rail->blocked_sls >> sl & 1))
			add_blocked(run, rail, hop, sl);
		rail->blocked_sls |= 1U << sl;
	}
	if (own && rail->partition->qos && used >> own & 1 && !lane_fault(hop, own) &&
	    hop->lane_of[own] == hop->lane_of[0])
		add_finding(
			run, rail,
			(struct finding){ EFFECT_WARNING, FINDING_SL, phrase(run, "SL %u", own),
					  .message = phrase(run,
							    "%s shares VL %u with SL 0 at %s, so "
							    "the class has no effect there",
							    sl_text(run, own), hop->lane_of[0],
							    device_port_name(run, hop->out)),
					  .fix = "see 'ibtenant status', or 'ibtenant verify' "
						 "without the plugin" });
}

void check_lanes(struct diagnosis *run, struct rail *rail)
{
	/* Without a key there is no class to judge by. */
	if (!rail->pkey)
		return;
	rail->sls_known = true;
	for (size_t i = 0; i < ARRAY_SIZE(rail->paths); i++) {
		const struct route_hops *path = &rail->paths[i];

		for (size_t k = 0; k < path->count; k++) {
			struct hop hop = { k ? path->items[k - 1]->peer : NULL,
					   .out = path->items[k] };
			int error = read_hop(run, &hop);

			rail->sls_known &= !error;
			if (error)
				add_unread(run, rail, hop.out, "QoS tables", error);
			else
				check_hop(run, rail, &hop);
		}
	}
	if (run->sl != NO_SL && (unsigned int)run->sl != rail_sl(rail) &&
	    !(rail->blocked_sls >> run->sl & 1) && run->policy->class_count)
		add_finding(
			run, rail,
			(struct finding){ EFFECT_WARNING, FINDING_SL, phrase(run, "SL %d", run->sl),
					  .message = phrase(run,
							    "wrong SL: %s gets through, but the "
							    "policy gives these ports %s",
							    sl_text(run, (unsigned int)run->sl),
							    sl_text(run, rail_sl(rail))),
					  .fix = use_own_sl(run, rail) });
}
