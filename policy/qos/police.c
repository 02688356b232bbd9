/* SPDX-License-Identifier: BSD-2-Clause */
/* Decides which policed SLs are closed at which port. */
#include "policy/qos/police.h"

#include <stdlib.h>

static uint16_t level_of(const struct partition *partition)
{
	return partition->qos ? 1u << partition->qos->sl : 0;
}

struct qos_police *qos_police_new(struct decisions *decisions)
{
	const struct policy *policy = decisions->policy;
	struct qos_police *police =
		calloc(1, sizeof(*police) + policy->partition_count * sizeof(uint16_t));

	if (!police)
		return NULL;
	police->decisions = decisions_ref(decisions);
	for (size_t i = 0; i < policy->class_count; i++)
		if (policy->classes[i].police)
			police->policed |= 1u << policy->classes[i].sl;
	for (size_t i = 0; police->policed && i < policy->partition_count; i++) {
		const struct partition *tenant = &policy->partitions[i];

		for (size_t j = 0; j < tenant->use_count; j++)
			police->user_levels[tenant->uses[j] - policy->partitions] |=
				level_of(tenant);
	}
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
	return !port_is_quarantined(decision->status) && decision->port &&
	       decision->port->management;
}

uint16_t qos_police_closed(const struct qos_police *police, const struct decision *decision)
{
	const struct partition *partitions = police->decisions->policy->partitions;
	uint16_t open = 0;

	if (!police->policed || !decision)
		return police->policed;
	if (is_management(police->decisions, decision))
		return 0;
	for (size_t i = 0; decision->rules && i < decision->pkeys.count; i++) {
		const struct partition *partition = decision->rules[i].partition;

		if (!partition)
			continue;
		open |= level_of(partition);
		if (partition->kind == PARTITION_SERVICE && pkey_is_full(decision->pkeys.keys[i]))
			open |= police->user_levels[partition - partitions];
	}
	return police->policed & ~open;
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
