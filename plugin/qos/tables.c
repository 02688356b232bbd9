/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes one node's maps and arbitration tables, reads them back, and keeps OpenSM's cache true. */
#include <string.h>

#include "plugin/qos/qos.h"
#include "plugin/smp/route_check.h"
#include "plugin/smp/smp.h"
#include "policy/qos/lanes.h"

/* A device that does not answer should cost few timeouts, so the first batch is small. */
#define FIRST_BATCH 4
#define BATCH 64

struct lane_table {
	ib_net16_t attribute;
	uint8_t port;  /* that sends */
	uint8_t index; /* a map's input port, or an arbitration block */
	uint8_t size;
	uint16_t closes; /* SLs */
	bool known;      /* `found` is the device's word */
	uint8_t wanted[IB_SMP_DATA_SIZE];
	uint8_t found[IB_SMP_DATA_SIZE];
};

struct run {
	struct qos *qos;
	struct qos_task *task;
	struct qos_tally *tally;
	struct smp_target target;
	bool is_switch;
	bool advertises_maps;
	bool silent;
	bool route_checked;
	struct buf tables;
	struct smp packets[BATCH];
};

static void *cached(osm_physp_t *port, const struct lane_table *table)
{
	if (table->attribute == IB_MAD_ATTR_SLVL_TABLE)
		return osm_physp_get_slvl_tbl(port, table->index);
	return &port->vl_arb[table->index];
}

static void consider(struct run *run, osm_physp_t *port, const struct lane_table *table)
{
	if (run->task->reread || memcmp(cached(port, table), table->wanted, table->size) != 0)
		buf_add(&run->tables, table, sizeof(*table));
}

/* Closes what `map` closes. Other SLs stay on the lane that they have, or else take lane 0. */
static void keep_lanes(ib_slvl_table_t *map, const ib_slvl_table_t *held)
{
	ib_slvl_table_t unknown;
	bool known;

	memset(&unknown, QOS_UNKNOWN_BYTE, sizeof(unknown));
	known = memcmp(held, &unknown, sizeof(unknown)) != 0;
	for (uint8_t sl = 0; sl < QOS_LEVELS; sl++) {
		uint8_t lane = known ? ib_slvl_table_get(held, sl) : 0;

		if (ib_slvl_table_get(map, sl) != QOS_DROP_LANE)
			ib_slvl_table_set(map, sl, lane == QOS_DROP_LANE ? 0 : lane);
	}
}

static void consider_map(struct run *run, osm_physp_t *out, unsigned int in)
{
	/* A switch with several lanes must have maps, whether or not it advertises them. */
	if (!run->is_switch && !(out->port_info.capability_mask & IB_PORT_CAP_HAS_SL_MAP))
		return;
	if (run->is_switch && ib_port_info_get_vl_cap(&out->port_info) <= 1 &&
	    !run->advertises_maps)
		return;

	ib_slvl_table_t map = qos_wanted_map(run->qos, out, in);
	struct lane_table table = { .attribute = IB_MAD_ATTR_SLVL_TABLE,
				    .port = out->port_num,
				    .index = in,
				    .size = sizeof(map),
				    .closes = in ? run->qos->memo.closed[in] : 0 };

	if (run->task->keep_lanes)
		keep_lanes(&map, osm_physp_get_slvl_tbl(out, in));
	memcpy(table.wanted, &map, sizeof(map));
	consider(run, out, &table);
}

static void consider_weights(struct run *run, osm_physp_t *port)
{
	const ib_port_info_t *info = &port->port_info;

	run->tally->high_limit_differs |= info->vl_high_limit != QOS_HIGH_LIMIT;
	for (unsigned int block = 0; block < 4 && ib_port_info_get_vl_cap(info) > 1; block++) {
		int entries = (block < 2 ? info->vl_arb_low_cap : info->vl_arb_high_cap) -
			      (block % 2 ? IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK : 0);
		struct lane_table table = { .attribute = IB_MAD_ATTR_VL_ARBITRATION,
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

static void consider_switch_weights(struct run *run, osm_node_t *node)
{
	for (unsigned int number = 0; number < osm_node_get_num_physp(node); number++)
		if (qos_sending_port(node, number))
			consider_weights(run, qos_sending_port(node, number));
}

/* As a rule maps come first, so that a lane is policed before it has a weight, or is left before it
 * loses it. */
static void consider_switch(struct run *run, osm_node_t *node)
{
	unsigned int ports = osm_node_get_num_physp(node);

	if (run->task->weights_first)
		consider_switch_weights(run, node);
	for (unsigned int number = 0; number < ports; number++) {
		osm_physp_t *out = qos_sending_port(node, number);

		for (unsigned int in = 0; out && in < ports; in++)
			consider_map(run, out, in);
	}
	if (!run->task->weights_first)
		consider_switch_weights(run, node);
}

static void collect(struct run *run, osm_node_t *node, unsigned int number)
{
	osm_physp_t *port = qos_sending_port(node, number);
	enum qos_scope scope = run->task->scope;

	run->is_switch = node->sw;
	run->advertises_maps =
		node->sw && node->physp_table[0].port_info.capability_mask & IB_PORT_CAP_HAS_SL_MAP;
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
	if (scope == QOS_INGRESS)
		return;
	if (run->task->weights_first)
		consider_weights(run, port);
	consider_map(run, port, 0);
	if (!run->task->weights_first)
		consider_weights(run, port);
}

static bool is_confirmed(const struct lane_table *table)
{
	return table->known && !memcmp(table->found, table->wanted, table->size);
}

static struct smp packet_for(const struct run *run, const struct lane_table *table, uint8_t method)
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

static void exchange(struct run *run, struct lane_table **tables, size_t count, uint8_t method)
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

static bool is_lost(const struct qos_tally *tally, ib_net64_t node)
{
	for (size_t i = 0; i < tally->lost_count; i++)
		if (tally->lost[i] == node)
			return true;
	return false;
}

/* Another device would get this one's policing. A sweep has only just found its routes. */
static bool route_holds(struct run *run)
{
	struct link_tables device = { .switch_guid = cl_ntoh64(run->task->node),
				      .to_switch = run->target };
	struct qos_tally *tally = run->tally;

	if (run->route_checked || run->qos->plugin->engine.phase == PHASE_CONFIGURING)
		return true;
	/* A dead switch costs timeouts, and has a task for each of its HCAs. */
	if (is_lost(tally, run->task->node))
		return false;
	check_routes(run->qos->plugin, &(struct link_tables *){ &device }, 1);
	if (device.cut_off && run->is_switch && tally->lost_count < QOS_MAX_LOST)
		tally->lost[tally->lost_count++] = run->task->node;
	run->route_checked = !device.cut_off;
	return run->route_checked;
}

/* What has been read down a stale route is another device's. */
static void give_up(struct run *run)
{
	for (size_t i = 0; i < BUF_COUNT(&run->tables, struct lane_table); i++)
		BUF_ITEMS(&run->tables, struct lane_table)[i].known = false;
	run->silent = true;
}

static void settle_batch(struct run *run, struct lane_table *tables, size_t count)
{
	struct lane_table *chosen[BATCH];
	size_t writes = 0, reads = 0;

	for (size_t i = 0; i < count; i++)
		chosen[i] = &tables[i];
	if (run->task->reread)
		exchange(run, chosen, count, IB_MAD_METHOD_GET);

	for (size_t i = 0; i < count; i++)
		if (!run->task->reread || (tables[i].known && !is_confirmed(&tables[i])))
			chosen[writes++] = &tables[i];
	if (writes && !route_holds(run)) {
		give_up(run);
		return;
	}
	run->tally->differing += writes;
	exchange(run, chosen, writes, IB_MAD_METHOD_SET);

	for (size_t i = 0; i < writes; i++)
		if (chosen[i]->known && (chosen[i]->closes || !run->task->trust_replies))
			chosen[reads++] = chosen[i];
	exchange(run, chosen, reads, IB_MAD_METHOD_GET);
}

static void remember(const struct run *run, const struct lane_table *tables, size_t count)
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

/* Whether a switch that does not advertise maps is there, and yet will not even show this one. */
static bool lacks_maps(struct run *run, const struct lane_table *map)
{
	if (run->advertises_maps)
		return false;
	run->packets[0] = smp_get_node_info(&run->target);
	run->packets[1] = packet_for(run, map, IB_MAD_METHOD_GET);
	smp_run(run->qos->plugin->smp, run->packets, 2);
	return run->packets[0].ok && !run->packets[1].ok &&
	       smp_node_info(&run->packets[0]).node_guid == run->task->node;
}

static void settle(struct run *run)
{
	const struct lane_table *map = NULL;
	uint16_t unclosed = 0;
	struct lane_table *tables = BUF_ITEMS(&run->tables, struct lane_table);
	size_t count = BUF_COUNT(&run->tables, struct lane_table);

	for (size_t done = 0; done < count && !run->silent;) {
		size_t batch = done ? BATCH : FIRST_BATCH;

		if (batch > count - done)
			batch = count - done;
		settle_batch(run, tables + done, batch);
		done += batch;
		/* The cache still differs for the rest, so the task takes them up next time. */
		if (done < count && !run->silent && qos_out_of_time(run->tally))
			count = done;
	}
	if (count)
		remember(run, tables, count);
	run->tally->failed += run->tables.failed;
	for (size_t i = 0; i < count; i++) {
		if (is_confirmed(&tables[i]))
			continue;
		run->tally->failed++;
		unclosed |= tables[i].closes;
		map = tables[i].closes ? &tables[i] : map;
	}
	/* A class that does not state `police = true` does without it on a switch that cannot. */
	run->task->unpoliced |= run->tables.failed || unclosed & run->qos->now->demanded ||
				(map && !lacks_maps(run, map));
	run->tally->unpoliced |= run->task->unpoliced;
}

bool qos_run_task(struct qos *qos, struct qos_task *task, struct qos_tally *tally)
{
	struct run run = { .qos = qos, .task = task, .tally = tally };
	osm_opensm_t *osm = qos->plugin->osm;
	size_t failed = tally->failed;
	unsigned int number = task->port, last = task->port;
	bool was_unpoliced = task->unpoliced;

	task->unpoliced = false;
	/* Each port of an HCA is reached by a route of its own, so they take turns. */
	do {
		cl_plock_acquire(&osm->lock);

		osm_node_t *node = osm_get_node_by_guid(&osm->subn, task->node);

		qos_forget(qos);
		/* Until the drop manager has run, nodes that left are still there. */
		if (node && (node->discovery_count || qos->plugin->engine.phase == PHASE_IDLE)) {
			if (task->scope == QOS_NODE && !node->sw)
				last = osm_node_get_num_physp(node) - 1;
			collect(&run, node, number);
		}
		qos_forget(qos);
		cl_plock_release(&osm->lock);
		settle(&run);
		buf_reset(&run.tables);
		run.silent = run.route_checked = false;
	} while (number++ < last);
	buf_free(&run.tables);
	task->unpoliced |= was_unpoliced && tally->cut_short;
	return tally->failed == failed;
}
