/* SPDX-License-Identifier: BSD-2-Clause */
/* Lists of tasks. */
#include "plugin/qos/task.h"

static int compare_tasks(const void *left, const void *right)
{
	const struct qos_task *a = left, *b = right;

	if (a->node != b->node)
		return COMPARE(cl_ntoh64(a->node), cl_ntoh64(b->node));
	return a->scope != b->scope ? COMPARE(a->scope, b->scope) : COMPARE(a->port, b->port);
}

void qos_add_every_node(osm_opensm_t *osm, struct qos_task model, struct qos_tasks *tasks)
{
	osm_node_t *node;

	model.scope = QOS_NODE;
	cl_plock_acquire(&osm->lock);
	for_each_in_qmap(node, &osm->subn.node_guid_tbl) {
		model.node = osm_node_get_node_guid(node);
		array_add(tasks, model);
	}
	cl_plock_release(&osm->lock);
}

void qos_sort_tasks(struct qos_tasks *tasks)
{
	struct qos_task *list = tasks->items;
	size_t count = tasks->count, kept = 0;

	array_sort(tasks, compare_tasks);
	for (size_t i = 0; i < count; i++) {
		if (!kept || compare_tasks(&list[kept - 1], &list[i]))
			list[kept++] = list[i];
		list[kept - 1].reread |= list[i].reread;
		list[kept - 1].unpoliced |= list[i].unpoliced;
	}
	tasks->count = kept;
}

const struct qos_task *qos_find_task(const struct qos_tasks *sorted, const struct qos_task *like)
{
	return array_find(sorted, like, compare_tasks);
}
