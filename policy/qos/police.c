/* SPDX-License-Identifier: BSD-2-Clause */
/* Decides which policed SLs are closed at which port. */
#include "policy/qos/police.h"

#include <stdlib.h>

/* A plain partition or a multicast group can state a class's SL by its number. */
static uint16_t levels_of(const struct partition *partition)
{
	uint16_t levels = 1u << partition->sl;

	for (size_t i = 0; i < partition->group_count; i++)
		levels |= 1u << partition->groups[i].sl;
	return levels;
}

static void take_classes(struct qos_police *police, const struct policy *policy)
{
	for (size_t i = 0; i < policy->class_count; i++) {
		const struct qos_class *class = &policy->classes[i];

		police->classes[police->class_count++] = *class;
		if (class->police)
			police->policed |= 1u << class->sl;
		if (class->police && class->police_stated)
			police->demanded |= 1u << class->sl;
	}
}

struct qos_police *qos_police_new(struct decisions *decisions)
{
	const struct policy *policy = decisions->policy;
	size_t masks = policy->partition_count + decisions->count;
	struct qos_police *police = calloc(1, sizeof(*police) + masks * sizeof(uint16_t));

	if (!police)
		return NULL;
	police->decisions = decisions_ref(decisions);
	police->open = police->user_levels + policy->partition_count;
	take_classes(police, policy);
	for (size_t i = 0; i < policy->partition_count; i++) {
		const struct partition *tenant = &policy->partitions[i];

		for (size_t j = 0; j < tenant->use_count; j++)
			police->user_levels[tenant->uses[j] - policy->partitions] |= 1u
										     << tenant->sl;
	}
	for (size_t i = 0; i < decisions->count; i++)
		police->open[i] = qos_police_earned(police, &decisions->ports[i]);
	return police;
}

void qos_police_free(struct qos_police *police)
{
	if (police)
		decisions_unref(police->decisions);
	free(police);
}

static bool is_management(const struct decisions *decisions, const struct decision *decision)
{
	if (decisions->fabric && decisions->fabric->sm_guid == decision->guid)
		return true;
	/* Without rules the keys are not the policy's, so only they can show it. */
	if (!decision->rules && !pkeys_contain(decision->pkeys, PKEY_DEFAULT | PKEY_FULL))
		return false;
	return !port_is_quarantined(decision->status) && decision->port &&
	       decision->port->management;
}

uint16_t qos_police_earned(const struct qos_police *police, const struct decision *decision)
{
	const struct policy *policy = police->decisions->policy;
	uint16_t open = 0;

	if (is_management(police->decisions, decision))
		return UINT16_MAX;
	for (size_t i = 0; i < decision->pkeys.count; i++) {
		uint16_t pkey = decision->pkeys.keys[i];
		const struct partition *partition =
			decision->rules ? decision->rules[i].partition :
					  policy_find_pkey(policy, pkey_base(pkey));

		if (!partition)
			continue;
		open |= levels_of(partition);
		if (partition->kind == PARTITION_SERVICE && pkey_is_full(pkey))
			open |= police->user_levels[partition - policy->partitions];
	}
	return open;
}

uint16_t qos_police_closed(const struct qos_police *police, const struct decision *decision)
{
	return police->policed &
	       ~(decision ? police->open[decision - police->decisions->ports] : 0);
}

uint16_t qos_police_closed_at(const struct qos_police *police, uint64_t switch_guid,
			      uint8_t port_number, uint64_t guid)
{
	if (!police->policed)
		return 0;

	const struct decision *decision = decisions_find(police->decisions, guid);
	const struct fabric_port *edge = decision && decision->seen ? decision->seen->peer : NULL;

	if (!edge || edge->node->guid != switch_guid || edge->number != port_number)
		return police->policed;
	return qos_police_closed(police, decision);
}

uint16_t qos_police_ingress(const struct qos_police *police, const struct fabric_port *switch_port)
{
	const struct fabric_port *peer = switch_port->peer;

	if (!switch_port->number || (peer && peer->node->type == NODE_SWITCH))
		return 0;
	return qos_police_closed_at(police, switch_port->node->guid, switch_port->number,
				    peer ? peer->guid : 0);
}
