/* SPDX-License-Identifier: BSD-2-Clause */
/* Confirms the tables that a sweep or a reroute has set, before new links become Active. */
#include "plugin/qos/sweep.h"

#include "plugin/qos/hooks.h"
#include "plugin/qos/ports.h"
#include "plugin/qos/record.h"
#include "plugin/qos/rollout.h"
#include "plugin/qos/work.h"

static bool is_new_hca_link(const osm_opensm_t *osm, const osm_physp_t *port)
{
	return qos_is_edge(port) && osm_physp_get_port_state(port) == IB_LINK_INIT &&
	       port->p_remote_physp->port_guid != osm->subn.sm_port_guid;
}

/* Needs OpenSM's lock. */
static void add_new_hca_links(osm_opensm_t *osm, ib_net64_t guid, struct qos_tasks *tasks)
{
	osm_node_t *node = osm_get_node_by_guid(&osm->subn, guid);

	for (unsigned int number = 1; node && number < osm_node_get_num_physp(node); number++) {
		struct qos_task task = { guid, number, QOS_INGRESS, .reread = true };

		if (is_new_hca_link(osm, osm_node_get_physp_ptr(node, number)))
			array_add(tasks, task);
	}
}

/* Changes only OpenSM's copy of both ends' state. Needs its lock for writing. */
static void set_cached_state(osm_opensm_t *osm, const struct qos_task *link, uint8_t state)
{
	osm_node_t *node = osm_get_node_by_guid(&osm->subn, link->node);
	osm_physp_t *port = node ? osm_node_get_physp_ptr(node, link->port) : NULL;

	if (!qos_is_edge(port))
		return;
	ib_port_info_set_port_state(&port->port_info, state);
	ib_port_info_set_port_state(&port->p_remote_physp->port_info, state);
}

/*
 * It is too late to withhold a port, but OpenSM leaves alone a link that it believes to be down.
 * qos_subnet_up() tells it the truth again.
 */
static void keep_new_links_down(struct qos *qos, ib_net64_t node)
{
	osm_opensm_t *osm = qos->plugin->osm;
	size_t first = qos->kept_down.count;

	cl_plock_excl_acquire(&osm->lock);
	add_new_hca_links(osm, node, &qos->kept_down);
	for (size_t i = first; i < qos->kept_down.count; i++) {
		set_cached_state(osm, &qos->kept_down.items[i], IB_LINK_DOWN);
		qos->links_wait = true;
	}
	cl_plock_release(&osm->lock);
}

static bool opensm_writes_sl2vl(osm_opensm_t *osm, ib_net64_t guid)
{
	osm_node_t *node = osm_get_node_by_guid(&osm->subn, guid);

	return node && node->sw &&
	       (node->physp_table[0].port_info.capability_mask & IB_PORT_CAP_HAS_SL_MAP);
}

/* The cache holds the devices' replies to OpenSM. A new HCA's policing is read once more. */
static void confirm_node(struct qos *qos, const struct qos_task *task, struct qos_tally *total)
{
	osm_opensm_t *osm = qos->plugin->osm;
	struct qos_tally tally = { 0 };
	struct qos_tasks tasks = { 0 };

	array_add(&tasks, *task);
	cl_plock_acquire(&osm->lock);
	if (qos->now->policed && opensm_writes_sl2vl(osm, task->node))
		add_new_hca_links(osm, task->node, &tasks);
	cl_plock_release(&osm->lock);

	tally.unpoliced = tasks.failed;
	qos_run_tasks(qos, &tasks, &tally);
	if (tally.unpoliced && qos->plugin->engine.phase == PHASE_CONFIGURING)
		keep_new_links_down(qos, task->node);
	qos_revisit(qos, task->node);
	total->differing += tally.differing;
	total->failed += tally.failed;
}

static void add_touched(struct qos *qos, struct qos_tasks *tasks)
{
	struct qos_task task = { .scope = QOS_NODE, .trust_replies = true };
	osm_opensm_t *osm = qos->plugin->osm;
	bool everything;

	cl_plock_acquire(&osm->lock);
	/* With no switch there is no routing engine, so no hook has run. */
	everything = qos->check_everything || qos->touched.failed || !osm->routing_engine_used;
	for (size_t i = 0; !everything && i < qos->touched.count; i++) {
		task.node = qos->touched.items[i];
		array_add(tasks, task);
	}
	cl_plock_release(&osm->lock);
	if (everything)
		qos_add_every_node(qos->plugin->osm, task, tasks);
}

static void forget_touched(struct qos *qos)
{
	cl_plock_excl_acquire(&qos->plugin->osm->lock);
	array_reset(&qos->touched);
	cl_plock_release(&qos->plugin->osm->lock);
	qos->check_everything = false;
}

void qos_routed(void *self)
{
	struct qos *qos = self;
	struct qos_tally tally = { 0 };
	struct qos_tasks tasks = { 0 };

	if (!qos->now || !engine_is_master(&qos->plugin->engine))
		return;
	/* The hooks have done this, unless the fabric has no switch or only one lane. */
	cl_plock_excl_acquire(&qos->plugin->osm->lock);
	qos_clear_default_level(qos->plugin->osm);
	cl_plock_release(&qos->plugin->osm->lock);
	array_reset(&qos->kept_down);
	add_touched(qos, &tasks);
	array_for_each(task, &tasks)
		confirm_node(qos, task, &tally);
	qos->backlog.failed |= tasks.failed;
	array_free(&tasks);
	if (qos->check_everything || tally.differing || tally.failed) {
		qos_record_outcome(qos, "sweep", &tally, NULL);
		qos_review_backlog(qos);
	}
	if (qos->plugin->engine.phase != PHASE_CONFIGURING)
		forget_touched(qos);
}

void qos_subnet_up(void *self)
{
	struct qos *qos = self;
	osm_opensm_t *osm = qos->plugin->osm;
	struct qos_tally tally = { 0 };
	struct qos_tasks tasks = { 0 };

	if (!qos->now)
		return;
	cl_plock_excl_acquire(&osm->lock);
	array_for_each(link, &qos->kept_down)
		set_cached_state(osm, link, IB_LINK_INIT);
	cl_plock_release(&osm->lock);
	array_reset(&qos->kept_down);

	/* Since qos_routed(), OpenSM may have given these nodes' links more lanes. */
	if (engine_is_master(&qos->plugin->engine) && !qos->backlog.count)
		add_touched(qos, &tasks);
	if (!qos_run_tasks(qos, &tasks, &tally))
		qos_review_backlog(qos);
	forget_touched(qos);
}
