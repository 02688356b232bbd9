/* SPDX-License-Identifier: BSD-2-Clause */
/* The tenants on both sides of a fault. */
#include "engine/faults/crossing.h"

/* Each costs a walk through the fabric, and at each lease a pass over the tenants. */
#define MAX_WALKS 64

static uint16_t *find_sides(const struct guids *sides, const struct fabric *fabric,
			    const struct fabric_node **queue)
{
	uint16_t *side_of = calloc(fabric->node_count, sizeof(*side_of));
	size_t tail = 0;

	for (size_t i = 0; side_of && i < sides->count; i++) {
		const struct fabric_node *node = fabric_find_node(fabric, sides->items[i]);

		if (node && !side_of[node->index]) {
			queue[tail++] = node;
			side_of[node->index] = (uint16_t)tail;
		}
	}
	for (size_t head = 0; head < tail; head++) {
		for (unsigned int number = 1; number <= queue[head]->port_count; number++) {
			const struct fabric_port *peer = queue[head]->ports[number].peer;

			if (!peer || peer->node->type != NODE_SWITCH || side_of[peer->node->index])
				continue;
			side_of[peer->node->index] = side_of[queue[head]->index];
			queue[tail++] = peer->node;
		}
	}
	return side_of;
}

void crossing_find_sides(struct fault_list *faults, const struct fabric *fabric)
{
	const struct fabric_node **queue = NULL;
	size_t walks = 0;

	array_for_each(fault, faults) {
		fault->anonymous = fault->sides.count && walks++ >= MAX_WALKS;
		if (!fault->sides.count || fault->anonymous)
			continue;
		if (!queue)
			queue = calloc(fabric->node_count + 1, sizeof(struct fabric_node *));
		if (queue)
			fault->side_of = find_sides(&fault->sides, fabric, queue);
	}
	free(queue);
}

/* `listed` has, for each node, the mark of the last partition that was found on it. */
static void add_members(struct spread *spread, const struct fabric *fabric,
			const struct partition *partition, size_t *listed)
{
	size_t mark = spread->ends.count + 1;

	for (size_t i = 0; i < partition->member_count; i++) {
		const struct fabric_port *port =
			fabric_find_endport(fabric, partition->members[i].port->guid);
		const struct fabric_port *edge = port ? fabric_edge_port(port) : NULL;

		if (edge && listed[edge->node->index] != mark) {
			listed[edge->node->index] = mark;
			array_add(&spread->nodes, edge->node->index);
		}
	}
}

static void find_spread(struct spread *spread, const struct decisions *decisions)
{
	size_t *listed = calloc(decisions->fabric->node_count + 1, sizeof(*listed));

	spread->ends.failed |= !listed;
	for (size_t i = 0; listed && i < decisions->policy->partition_count; i++) {
		const struct partition *partition = &decisions->policy->partitions[i];

		add_members(spread, decisions->fabric, partition, listed);
		for (size_t k = 0; partition->member_count && k < partition->use_count; k++)
			add_members(spread, decisions->fabric, partition->uses[k], listed);
		array_add(&spread->ends, spread->nodes.count);
	}
	free(listed);
}

/* The tenant that has reserved the fault's switch, or NULL if others' routes may use it. */
static const struct partition *reserved_by(const struct policy *policy, const struct fault *fault)
{
	if (fault->kind == ALARM_SWITCH_MISSING && fault->switches.count > 1)
		return NULL;
	for (size_t i = 0; i < policy->partition_count; i++)
		for (size_t k = 0; k < policy->partitions[i].spine_count; k++)
			array_for_each(guid, &fault->switches)
				if (policy->partitions[i].spines[k]->guid == *guid)
					return &policy->partitions[i];
	return NULL;
}

static bool is_on_two_sides(const struct fault *fault, const uint32_t *nodes, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (!fault->side_of || fault->side_of[nodes[i]] != fault->side_of[nodes[0]])
			return true;
	return false;
}

void hit_by_crossing(const struct decisions *decisions, const struct fault *fault,
		     struct spread *spread, struct names *hit)
{
	const struct policy *policy = decisions->policy;
	const struct partition *only = reserved_by(policy, fault);

	if (!spread->ends.count)
		find_spread(spread, decisions);
	hit->failed |= spread->ends.failed || spread->nodes.failed;
	/* The last partition is the default one. */
	for (size_t i = 0, first = 0; !hit->failed && i + 1 < policy->partition_count; i++) {
		const struct partition *partition = &policy->partitions[i];
		size_t count = spread->ends.items[i] - first;

		if (count && (!only || partition == only) && !partition->owner &&
		    is_on_two_sides(fault, spread->nodes.items + first, count))
			array_add(hit, partition->name);
		first += count;
	}
}

void spread_free(struct spread *spread)
{
	array_free(&spread->nodes);
	array_free(&spread->ends);
}
