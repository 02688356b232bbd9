/* SPDX-License-Identifier: BSD-2-Clause */
/* Confirms the tables that a sweep or a reroute has set, before new links become Active. */
#include "plugin/qos/qos.h"

static bool is_new_card_link(const osm_opensm_t *osm, const osm_physp_t *port)
{
	return qos_is_edge(port) && osm_physp_get_port_state(port) == IB_LINK_INIT &&
	       port->p_remote_physp->port_guid != osm->subn.sm_port_guid;
}

/* Needs OpenSM's lock. */
static void add_new_card_links(osm_opensm_t *osm, ib_net64_t guid, struct buf *tasks)
{
	osm_node_t *node = osm_get_node_by_guid(&osm->subn, guid);

	for (unsigned int number = 1; node && number < osm_node_get_num_physp(node); number++) {
		struct qos_task task = { guid, number, QOS_INGRESS, .reread = true };

		if (is_new_card_link(osm, osm_node_get_physp_ptr(node, number)))
			buf_add(tasks, &task, sizeof(task));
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
static void hold_new_links(struct qos *qos, ib_net64_t node)
{
	osm_opensm_t *osm = qos->plugin->osm;
	size_t first = BUF_COUNT(&qos->held, struct qos_task);

	cl_plock_excl_acquire(&osm->lock);
	add_new_card_links(osm, node, &qos->held);
	for (size_t i = first; i < BUF_COUNT(&qos->held, struct qos_task); i++) {
		set_cached_state(osm, BUF_ITEMS(&qos->held, struct qos_task) + i, IB_LINK_DOWN);
		qos->links_wait = true;
	}
	cl_plock_release(&osm->lock);
}

static bool opensm_writes_maps(osm_opensm_t *osm, ib_net64_t guid)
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
	struct buf tasks = { 0 };

	buf_add(&tasks, task, sizeof(*task));
	cl_plock_acquire(&osm->lock);
	if (qos->now->policed && opensm_writes_maps(osm, task->node))
		add_new_card_links(osm, task->node, &tasks);
	cl_plock_release(&osm->lock);

	tally.unpoliced = tasks.failed;
	qos_run_tasks(qos, &tasks, &tally);
	if (tally.unpoliced && qos->plugin->engine.phase == PHASE_CONFIGURING)
		hold_new_links(qos, task->node);
	qos_revisit(qos, task->node);
	total->differing += tally.differing;
	total->failed += tally.failed;
}

static void add_touched(struct qos *qos, struct buf *tasks)
{
	struct qos_task task = { .scope = QOS_NODE, .trust_replies = true };
	osm_opensm_t *osm = qos->plugin->osm;
	bool everything;

	cl_plock_acquire(&osm->lock);
	/* With no switch there is no engine, so no hook has run. */
	everything = qos->check_everything || qos->touched.failed || !osm->routing_engine_used;
	for (size_t i = 0; !everything && i < BUF_COUNT(&qos->touched, ib_net64_t); i++) {
		task.node = BUF_ITEMS(&qos->touched, ib_net64_t)[i];
		buf_add(tasks, &task, sizeof(task));
	}
	cl_plock_release(&osm->lock);
	if (everything)
		qos_add_every_node(qos, task, tasks);
}

static void forget_touched(struct qos *qos)
{
	cl_plock_excl_acquire(&qos->plugin->osm->lock);
	buf_reset(&qos->touched);
	cl_plock_release(&qos->plugin->osm->lock);
	qos->check_everything = false;
}

void qos_routed(void *self)
{
	struct qos *qos = self;
	struct qos_tally tally = { 0 };
	struct buf tasks = { 0 };

	if (!qos->now || !engine_is_master(&qos->plugin->engine))
		return;
	/* The hooks have done this, unless the fabric has no switch or only one lane. */
	cl_plock_excl_acquire(&qos->plugin->osm->lock);
	qos_clear_default_level(qos->plugin->osm);
	cl_plock_release(&qos->plugin->osm->lock);
	buf_reset(&qos->held);
	add_touched(qos, &tasks);
	for (size_t i = 0; i < BUF_COUNT(&tasks, struct qos_task); i++)
		confirm_node(qos, BUF_ITEMS(&tasks, struct qos_task) + i, &tally);
	qos->backlog.failed |= tasks.failed;
	buf_free(&tasks);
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
	struct buf tasks = { 0 };

	if (!qos->now)
		return;
	cl_plock_excl_acquire(&osm->lock);
	for (size_t i = 0; i < BUF_COUNT(&qos->held, struct qos_task); i++)
		set_cached_state(osm, BUF_ITEMS(&qos->held, struct qos_task) + i, IB_LINK_INIT);
	cl_plock_release(&osm->lock);
	buf_reset(&qos->held);

	/* Since routed(), OpenSM may have given these nodes' links more lanes. */
	if (engine_is_master(&qos->plugin->engine) && !qos->backlog.length)
		add_touched(qos, &tasks);
	if (!qos_run_tasks(qos, &tasks, &tally))
		qos_review_backlog(qos);
	forget_touched(qos);
}
