/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the switch ports at which a change closes or opens a policed SL. */
#include "plugin/qos.h"

#define PORTS_PER_RECORD 256

/* Walks `police`'s decisions in step with another list by GUID. NULL closes nothing. */
static uint16_t closed_before(const struct qos_police *police, uint64_t guid, size_t *at)
{
	if (!police)
		return 0;

	const struct decisions *decisions = police->decisions;

	while (*at < decisions->count && decisions->ports[*at].guid < guid)
		++*at;
	if (*at == decisions->count || decisions->ports[*at].guid != guid ||
	    !decisions->ports[*at].seen)
		return police->policed;
	return qos_police_closed(police, &decisions->ports[*at]);
}

static bool carries_traffic(osm_opensm_t *osm, const struct qos_task *task)
{
	cl_plock_acquire(&osm->lock);

	osm_node_t *node = osm_get_node_by_guid(&osm->subn, task->node);
	const osm_physp_t *port = node ? qos_sending_port(node, task->port) : NULL;
	bool up = port && osm_physp_get_port_state(port) > IB_LINK_INIT;

	cl_plock_release(&osm->lock);
	return up;
}

void qos_plan_policing(struct qos *qos, const struct qos_police *before, bool closing,
		       uint16_t levels, const struct origin *origin, struct buf *tasks)
{
	const struct decisions *decisions = qos->now->decisions;
	json_t *ports = NULL;
	size_t at = 0;

	for (size_t i = 0; levels && i < decisions->count; i++) {
		const struct decision *decision = &decisions->ports[i];
		uint16_t was = closed_before(before, decision->guid, &at);
		uint16_t is = qos_police_closed(qos->now, decision);

		if (!(levels & (closing ? is & ~was : was & ~is)) || !decision->seen)
			continue;

		const struct fabric_port *edge = fabric_edge_port(decision->seen);

		if (!edge)
			continue;

		struct qos_task task = { .node = cl_hton64(edge->node->guid),
					 .port = edge->number,
					 .scope = QOS_INGRESS };

		if (carries_traffic(qos->plugin->osm, &task))
			buf_add(tasks, &task, sizeof(task));
		ports = qos_list_port(ports ? ports : json_array(), decisions->policy, decision,
				      closing ? is | was : is);
		if (json_array_size(ports) == PORTS_PER_RECORD) {
			qos_record_policing(qos, ports, origin);
			ports = NULL;
		}
	}
	qos_record_policing(qos, ports, origin);
}
