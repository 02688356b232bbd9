/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts QoS changes on record, as doc/qos.md describes them. */
#include "plugin/qos/record.h"

#include <inttypes.h>

json_t *qos_classes_to_json(const struct qos_class *classes, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++) {
		const struct qos_class *class = &classes[i];

		list = json_append(list, json_pack("{so si si sb sb}", "name",
						   json_text(class->name), "sl", class->sl, "share",
						   class->share, "high_priority",
						   class->high_priority, "police", class->police));
	}
	return list;
}

void qos_record_classes(struct qos *qos, const struct origin *origin)
{
	const struct qos_police *now = qos->now;

	record_event(qos->plugin->engine.log, "qos",
		     json_pack("{ss so si}", "action", "classes", "classes",
			       qos_classes_to_json(now->classes, now->class_count), "default_share",
			       (int)qos_default_share(now->classes, now->class_count)),
		     origin);
}

json_t *qos_list_port(json_t *list, const struct policy *policy, const struct decision *decision,
		      uint16_t closed)
{
	json_t *levels = json_array();
	struct buf name = { 0 };

	for (unsigned int sl = 0; sl < QOS_LEVELS; sl++)
		if (closed >> sl & 1)
			levels = json_append(levels, json_integer(sl));
	policy_port_name(policy, decision->guid, &name);
	list = json_append(list, json_pack("{so so so}", "guid", json_guid(decision->guid), "name",
					   json_text(buf_text(&name)), "closed", levels));
	buf_free(&name);
	return list;
}

void qos_record_policing(struct qos *qos, json_t *ports, const struct origin *origin)
{
	if (json_array_size(ports))
		record_event(qos->plugin->engine.log, "qos",
			     json_pack("{ss so}", "action", "police", "ports", ports), origin);
	else
		json_decref(ports);
}

static json_t *outcome(const char *action, const struct qos_tally *tally)
{
	return json_pack("{ss sI sb sb}", "action", action, "tables", (json_int_t)tally->differing,
			 "confirmed", !tally->failed, "complete", !tally->cut_short);
}

void qos_record_outcome(struct qos *qos, const char *action, const struct qos_tally *tally,
			const struct origin *origin)
{
	record_event(qos->plugin->engine.log, "qos", outcome(action, tally), origin);
}

void qos_name_task(const struct qos *qos, const struct qos_task *task, struct buf *out)
{
	const struct policy *policy = qos->now->decisions->policy;
	uint64_t guid = cl_ntoh64(task->node);
	const struct fabric_node *node = fabric_find_node(qos->now->decisions->fabric, guid);
	const struct inventory_switch *named = policy_find_switch(policy, guid);

	for (unsigned int i = 1; node && node->type != NODE_SWITCH && i <= node->port_count; i++) {
		if (node->ports[i].peer && (task->scope == QOS_NODE || task->port == i)) {
			policy_port_name(policy, node->ports[i].guid, out);
			return;
		}
	}
	if (named)
		buf_puts(out, named->name);
	else
		buf_printf(out, "0x%016" PRIx64, guid);
	if (task->scope != QOS_NODE)
		buf_printf(out, "/%u", task->port);
}

void qos_record_drift(struct qos *qos, const struct qos_task *task, const struct qos_tally *tally)
{
	struct buf name = { 0 };

	qos_name_task(qos, task, &name);
	record_event(qos->plugin->engine.log, "qos",
		     json_with(outcome("drift", tally), "at", json_text(buf_text(&name))),
		     &(struct origin){ .cause = CAUSE_DRIFT });
	engine_log(&qos->plugin->engine, "drift at %s: %zu QoS tables were changed; %s",
		   buf_text(&name), tally->differing, tally->failed ? "not repaired" : "repaired");
	buf_free(&name);
}
