/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds where a change closes or opens a policed SL, and which grants must wait for that. */
#include "plugin/qos/policing.h"

#include "plugin/qos/ports.h"
#include "plugin/qos/record.h"
#include "plugin/qos/work.h"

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

/* The key at index 0 of the HCA on the task's port, or -1 if its link carries no traffic. */
static int running_key(osm_opensm_t *osm, const struct qos_task *task)
{
	cl_plock_acquire(&osm->lock);

	osm_node_t *node = osm_get_node_by_guid(&osm->subn, task->node);
	const osm_physp_t *port = node ? qos_sending_port(node, task->port) : NULL;
	int key = -1;

	if (port && osm_physp_get_port_state(port) > IB_LINK_INIT)
		key = qos_is_edge(port) ? qos_first_key(port) : 0;
	cl_plock_release(&osm->lock);
	return key;
}

void qos_plan_policing(struct qos *qos, const struct qos_police *before, bool closing,
		       uint16_t levels, const struct origin *origin, struct qos_tasks *tasks)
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

		if (running_key(qos->plugin->osm, &task) >= 0)
			array_add(tasks, task);
		ports = qos_list_port(ports ? ports : json_array(), decisions->policy, decision,
				      closing ? is | was : is);
		if (json_array_size(ports) == PORTS_PER_RECORD) {
			qos_record_policing(qos, ports, origin);
			ports = NULL;
		}
	}
	qos_record_policing(qos, ports, origin);
}

static struct qos_task ingress_of(const struct tracked_port *port)
{
	return (struct qos_task){ .node = cl_hton64(port->switch_guid),
				  .port = port->switch_port,
				  .scope = QOS_INGRESS };
}

/*
 * The last round does not tell what a switch holds if it has been away, or has failed since. Where
 * neither is so, the task sends nothing more than the change needs anyway.
 */
void qos_plan_grants(struct qos *qos, uint16_t levels, struct qos_tasks *tasks)
{
	const struct port_list *ports = &qos->plugin->engine.ports;

	for (size_t i = 0; levels && i < ports->touched_count; i++) {
		const struct tracked_port *port = ports->touched[i];
		struct qos_task task = ingress_of(port);
		int key = port->switch_guid ? running_key(qos->plugin->osm, &task) : -1;
		uint16_t closed = qos_police_closed_at(qos->now, port->switch_guid,
						       port->switch_port, port->guid);

		if (key < 0 || !(closed & levels))
			continue;
		task.reread = qos_in_backlog(qos, task.node);
		if (task.reread || key != pkey_base(port->decided.keys[0]))
			array_add(tasks, task);
	}
}

void qos_mark_unpoliced(struct qos *qos, bool unknown)
{
	const struct port_list *ports = &qos->plugin->engine.ports;

	qos_sort_tasks(&qos->backlog);
	for (size_t i = 0; i < ports->count; i++) {
		struct qos_task like = ingress_of(ports->items[i]);
		const struct qos_task *failed = qos_find_task(&qos->backlog, &like);

		ports->items[i]->unpoliced = failed && failed->unpoliced;
	}
	for (size_t i = 0; unknown && i < ports->touched_count; i++)
		ports->touched[i]->unpoliced = true;
}
