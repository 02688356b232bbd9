/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes one node's maps and arbitration tables, reads them back, and keeps OpenSM's cache true. */
#include <string.h>

#include "plugin/qos.h"

/* A device that does not answer should cost few timeouts, so the first batch is small. */
#define FIRST_BATCH 4
#define BATCH 64

struct table {
	ib_net16_t attribute;
	uint8_t port;  /* that sends */
	uint8_t index; /* a map's input port, or an arbitration block */
	uint8_t size;
	bool polices;
	bool known; /* `found` is the device's word */
	uint8_t wanted[IB_SMP_DATA_SIZE];
	uint8_t found[IB_SMP_DATA_SIZE];
};

struct run {
	struct qos *qos;
	const struct qos_task *task;
	struct qos_tally *tally;
	struct smp_target target;
	bool is_switch;
	bool silent;
	struct buf tables;
	struct smp packets[BATCH];
};

static void *cached(osm_physp_t *port, const struct table *table)
{
	if (table->attribute == IB_MAD_ATTR_SLVL_TABLE)
		return osm_physp_get_slvl_tbl(port, table->index);
	return &port->vl_arb[table->index];
}

static void consider(struct run *run, osm_physp_t *port, const struct table *table)
{
	if (run->task->reread || memcmp(cached(port, table), table->wanted, table->size) != 0)
		buf_add(&run->tables, table, sizeof(*table));
}

static void consider_map(struct run *run, osm_physp_t *out, unsigned int in)
{
	/* A switch with several lanes must have maps, whether or not it advertises them. */
	if (!run->is_switch && !(out->port_info.capability_mask & IB_PORT_CAP_HAS_SL_MAP))
		return;
	if (run->is_switch && ib_port_info_get_vl_cap(&out->port_info) <= 1 &&
	    !(out->p_node->physp_table[0].port_info.capability_mask & IB_PORT_CAP_HAS_SL_MAP))
		return;

	ib_slvl_table_t map = qos_wanted_map(run->qos, out, in);
	struct table table = { .attribute = IB_MAD_ATTR_SLVL_TABLE,
			       .port = out->port_num,
			       .index = in,
			       .size = sizeof(map),
			       .polices = in && run->qos->memo.closed[in] };

	memcpy(table.wanted, &map, sizeof(map));
	consider(run, out, &table);
}

static void consider_weights(struct run *run, osm_physp_t *port)
{
	const ib_port_info_t *info = &port->port_info;

	run->qos->high_limit_differs |= info->vl_high_limit != QOS_HIGH_LIMIT;
	for (unsigned int block = 0; block < 4 && ib_port_info_get_vl_cap(info) > 1; block++) {
		int entries = (block < 2 ? info->vl_arb_low_cap : info->vl_arb_high_cap) -
			      (block % 2 ? IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK : 0);
		struct table table = { .attribute = IB_MAD_ATTR_VL_ARBITRATION,
				       .port = port->port_num,
				       .index = block };
		ib_vl_arb_table_t weights;

		if (entries <= 0)
			continue;
		if (entries > IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK)
			entries = IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK;
		table.size = entries * sizeof(weights.vl_entry[0]);
		qos_wanted_weights(run->qos, port, block, &weights);
		memcpy(table.wanted, &weights, sizeof(weights));
		consider(run, port, &table);
	}
}

static void consider_ingress(struct run *run, osm_node_t *node, unsigned int in)
{
	for (unsigned int number = 0; number < osm_node_get_num_physp(node); number++) {
		osm_physp_t *out = qos_sending_port(node, number);

		if (out)
			consider_map(run, out, in);
	}
}

/* Maps come first, so that a lane is policed before it has a weight. */
static void consider_switch(struct run *run, osm_node_t *node)
{
	unsigned int ports = osm_node_get_num_physp(node);

	for (unsigned int number = 0; number < ports; number++) {
		osm_physp_t *out = qos_sending_port(node, number);

		for (unsigned int in = 0; out && in < ports; in++)
			consider_map(run, out, in);
	}
	for (unsigned int number = 0; number < ports; number++)
		if (qos_sending_port(node, number))
			consider_weights(run, qos_sending_port(node, number));
}

static void collect(struct run *run, osm_node_t *node, unsigned int number)
{
	osm_physp_t *port = qos_sending_port(node, number);
	enum qos_scope scope = run->task->scope;

	run->is_switch = node->sw;
	if (run->is_switch && scope == QOS_NODE) {
		run->target = smp_target_of(run->qos->plugin->osm, &node->physp_table[0]);
		consider_switch(run, node);
		return;
	}
	if (!port)
		return;
	run->target = smp_target_of(run->qos->plugin->osm, port);
	if (qos_is_edge(port) && (scope == QOS_INGRESS || run->qos->now->policed))
		consider_ingress(run, node, number);
	if (scope != QOS_INGRESS) {
		consider_map(run, port, 0);
		consider_weights(run, port);
	}
}

static bool is_confirmed(const struct table *table)
{
	return table->known && !memcmp(table->found, table->wanted, table->size);
}

static struct smp packet_for(const struct run *run, const struct table *table, uint8_t method)
{
	struct smp packet = { .target = &run->target,
			      .method = method,
			      .attribute = table->attribute };

	if (table->attribute == IB_MAD_ATTR_VL_ARBITRATION)
		packet.modifier = (table->index + 1u) << 16;
	else if (run->is_switch)
		packet.modifier = (uint32_t)table->index << 8;
	if (run->is_switch)
		packet.modifier |= table->port;
	if (method == IB_MAD_METHOD_SET)
		memcpy(packet.data, table->wanted, table->size);
	return packet;
}

static void exchange(struct run *run, struct table **tables, size_t count, uint8_t method)
{
	for (size_t i = 0; i < count; i++)
		run->packets[i] = packet_for(run, tables[i], method);
	if (count && smp_run(run->qos->plugin->smp, run->packets, count) == count)
		run->silent = true;
	run->tally->packets += count;
	for (size_t i = 0; i < count; i++) {
		tables[i]->known = run->packets[i].ok;
		memcpy(tables[i]->found, run->packets[i].data, tables[i]->size);
	}
}

static void settle_batch(struct run *run, struct table *tables, size_t count)
{
	struct table *chosen[BATCH];
	size_t writes = 0, reads = 0;

	for (size_t i = 0; i < count; i++)
		chosen[i] = &tables[i];
	if (run->task->reread)
		exchange(run, chosen, count, IB_MAD_METHOD_GET);

	for (size_t i = 0; i < count; i++)
		if (!run->task->reread || (tables[i].known && !is_confirmed(&tables[i])))
			chosen[writes++] = &tables[i];
	run->tally->differing += writes;
	exchange(run, chosen, writes, IB_MAD_METHOD_SET);

	for (size_t i = 0; i < writes; i++)
		if (chosen[i]->known && (chosen[i]->polices || !run->task->trust_replies))
			chosen[reads++] = chosen[i];
	exchange(run, chosen, reads, IB_MAD_METHOD_GET);
}

static void remember(const struct run *run, const struct table *tables, size_t count)
{
	osm_opensm_t *osm = run->qos->plugin->osm;

	cl_plock_excl_acquire(&osm->lock);

	osm_node_t *node = osm_get_node_by_guid(&osm->subn, run->task->node);

	for (size_t i = 0; node && i < count; i++) {
		osm_physp_t *port = osm_node_get_physp_ptr(node, tables[i].port);

		if (port && tables[i].known)
			memcpy(cached(port, &tables[i]), tables[i].found, tables[i].size);
		else if (port)
			memset(cached(port, &tables[i]), QOS_UNKNOWN_BYTE, tables[i].size);
	}
	cl_plock_release(&osm->lock);
}

static void settle(struct run *run)
{
	struct table *tables = BUF_ITEMS(&run->tables, struct table);
	size_t count = BUF_COUNT(&run->tables, struct table);

	for (size_t done = 0; done < count && !run->silent;) {
		size_t batch = done ? BATCH : FIRST_BATCH;

		if (batch > count - done)
			batch = count - done;
		settle_batch(run, tables + done, batch);
		done += batch;
	}
	if (count)
		remember(run, tables, count);
	run->tally->failed += run->tables.failed;
	run->tally->unpoliced |= run->tables.failed;
	for (size_t i = 0; i < count; i++) {
		if (is_confirmed(&tables[i]))
			continue;
		run->tally->failed++;
		run->tally->unpoliced |= tables[i].polices;
	}
}

bool qos_run_task(struct qos *qos, const struct qos_task *task, struct qos_tally *tally)
{
	struct run run = { .qos = qos, .task = task, .tally = tally };
	osm_opensm_t *osm = qos->plugin->osm;
	size_t failed = tally->failed;
	unsigned int number = task->port, last = task->port;

	/* Each port of a card is reached by a route of its own, so they take turns. */
	do {
		cl_plock_acquire(&osm->lock);

		osm_node_t *node = osm_get_node_by_guid(&osm->subn, task->node);

		qos_forget(qos);
		/* Until the drop manager has run, nodes that left are still there. */
		if (node && (node->discovery_count || qos->plugin->phase == PHASE_IDLE)) {
			if (task->scope == QOS_NODE && !node->sw)
				last = osm_node_get_num_physp(node) - 1;
			collect(&run, node, number);
		}
		qos_forget(qos);
		cl_plock_release(&osm->lock);
		settle(&run);
		buf_reset(&run.tables);
		run.silent = false;
	} while (number++ < last);
	buf_free(&run.tables);
	return tally->failed == failed;
}
