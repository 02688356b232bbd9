/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes one node's SL2VL and VLArb tables, reads them back, and keeps OpenSM's cache true. */
#include "plugin/qos/tables.h"

#include <string.h>

#include "mad/route_check.h"
#include "plugin/qos/hooks.h"
#include "plugin/qos/ports.h"
#include "plugin/smp/links.h"
#include "plugin/subnet/subnet.h"

/* A device that does not answer should cost few timeouts, so the first batch is small. */
#define FIRST_BATCH 4
#define BATCH 64

struct lane_table {
	enum smp_attribute attribute;
	uint8_t port;  /* that sends */
	uint8_t index; /* an SL2VL table's input port, or a VLArb block */
	uint8_t size;
	uint16_t closes; /* SLs */
	bool known;      /* `found` is the device's word */
	uint8_t wanted[SMP_DATA_SIZE];
	uint8_t found[SMP_DATA_SIZE];
};

struct run {
	struct qos *qos;
	struct qos_task *task;
	struct qos_tally *tally;
	struct smp_target target;
	bool is_switch;
	bool advertises_sl2vl;
	bool silent;
	bool route_checked;
	struct ARRAY_OF(struct lane_table) tables;
	struct smp packets[BATCH];
};

static void *cached(osm_physp_t *port, const struct lane_table *table)
{
	if (table->attribute == SMP_SL2VL)
		return osm_physp_get_slvl_tbl(port, table->index);
	return &port->vl_arb[table->index];
}

static void consider(struct run *run, osm_physp_t *port, const struct lane_table *table)
{
	if (run->task->reread || memcmp(cached(port, table), table->wanted, table->size) != 0)
		array_add(&run->tables, *table);
}

/* Closes what `sl2vl` closes. Other SLs stay on the lane that they have, or else take lane 0. */
static void keep_lanes(ib_slvl_table_t *sl2vl, const ib_slvl_table_t *current)
{
	ib_slvl_table_t unknown;
	bool known;

	memset(&unknown, QOS_UNKNOWN_BYTE, sizeof(unknown));
	known = memcmp(current, &unknown, sizeof(unknown)) != 0;
	for (uint8_t sl = 0; sl < QOS_LEVELS; sl++) {
		uint8_t lane = known ? ib_slvl_table_get(current, sl) : 0;

		if (ib_slvl_table_get(sl2vl, sl) != QOS_DROP_LANE)
			ib_slvl_table_set(sl2vl, sl, lane == QOS_DROP_LANE ? 0 : lane);
	}
}

static void consider_sl2vl(struct run *run, osm_physp_t *out, unsigned int in)
{
	/* A switch with several lanes must have SL2VL, whether or not it advertises that. */
	if (!run->is_switch && !(out->port_info.capability_mask & IB_PORT_CAP_HAS_SL_MAP))
		return;
	if (run->is_switch && ib_port_info_get_vl_cap(&out->port_info) <= 1 &&
	    !run->advertises_sl2vl)
		return;

	ib_slvl_table_t sl2vl = qos_wanted_sl2vl(run->qos, out, in);
	struct lane_table table = { .attribute = SMP_SL2VL,
				    .port = out->port_num,
				    .index = in,
				    .size = sizeof(sl2vl),
				    .closes = in ? run->qos->memo.closed[in] : 0 };

	if (run->task->keep_lanes)
		keep_lanes(&sl2vl, osm_physp_get_slvl_tbl(out, in));
	memcpy(table.wanted, &sl2vl, sizeof(sl2vl));
	consider(run, out, &table);
}

static void consider_vlarb(struct run *run, osm_physp_t *port)
{
	const ib_port_info_t *info = &port->port_info;

	run->tally->high_limit_differs |= info->vl_high_limit != QOS_HIGH_LIMIT;
	for (unsigned int block = 0; block < 4 && ib_port_info_get_vl_cap(info) > 1; block++) {
		int entries = (block < 2 ? info->vl_arb_low_cap : info->vl_arb_high_cap) -
			      (block % 2 ? VLARB_BLOCK_ENTRIES : 0);
		struct lane_table table = { .attribute = SMP_VLARB,
					    .port = port->port_num,
					    .index = block };
		ib_vl_arb_table_t vlarb;

		if (entries <= 0)
			continue;
		if (entries > VLARB_BLOCK_ENTRIES)
			entries = VLARB_BLOCK_ENTRIES;
		table.size = entries * sizeof(vlarb.vl_entry[0]);
		qos_wanted_vlarb(run->qos, port, block, &vlarb);
		memcpy(table.wanted, &vlarb, sizeof(vlarb));
		consider(run, port, &table);
	}
}

static void consider_ingress(struct run *run, osm_node_t *node, unsigned int in)
{
	for (unsigned int number = 0; number < osm_node_get_num_physp(node); number++) {
		osm_physp_t *out = qos_sending_port(node, number);

		if (out)
			consider_sl2vl(run, out, in);
	}
}

static void consider_switch_vlarb(struct run *run, osm_node_t *node)
{
	for (unsigned int number = 0; number < osm_node_get_num_physp(node); number++)
		if (qos_sending_port(node, number))
			consider_vlarb(run, qos_sending_port(node, number));
}

/*
 * As a rule SL2VL comes first. Then a lane is policed before it has a weight, and its traffic has
 * left it before it loses its weight.
 */
static void consider_switch(struct run *run, osm_node_t *node)
{
	unsigned int ports = osm_node_get_num_physp(node);

	if (run->task->vlarb_first)
		consider_switch_vlarb(run, node);
	for (unsigned int number = 0; number < ports; number++) {
		osm_physp_t *out = qos_sending_port(node, number);

		for (unsigned int in = 0; out && in < ports; in++)
			consider_sl2vl(run, out, in);
	}
	if (!run->task->vlarb_first)
		consider_switch_vlarb(run, node);
}

static void collect(struct run *run, osm_node_t *node, unsigned int number)
{
	osm_physp_t *port = qos_sending_port(node, number);
	enum qos_scope scope = run->task->scope;

	run->is_switch = node->sw;
	run->advertises_sl2vl =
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
	if (run->task->vlarb_first)
		consider_vlarb(run, port);
	consider_sl2vl(run, port, 0);
	if (!run->task->vlarb_first)
		consider_vlarb(run, port);
}

static bool is_confirmed(const struct lane_table *table)
{
	return table->known && !memcmp(table->found, table->wanted, table->size);
}

static struct smp packet_for(const struct run *run, const struct lane_table *table, uint8_t method)
{
	uint8_t port = run->is_switch ? table->port : 0;
	uint8_t in = run->is_switch ? table->index : 0;
	uint32_t modifier = table->attribute == SMP_VLARB ?
				    vlarb_modifier(VLARB_LOW + table->index, port) :
				    sl2vl_modifier(in, port);
	struct smp packet = smp_get(&run->target, table->attribute, modifier);

	packet.method = method;
	if (method == SMP_SET)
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
		tables[i]->known = !run->packets[i].error;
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
static bool route_is_good(struct run *run)
{
	struct link_tables device = { .switch_guid = cl_ntoh64(run->task->node),
				      .to_switch = run->target };
	struct link_access access = link_access_of(run->qos->plugin);
	struct qos_tally *tally = run->tally;

	if (run->route_checked || run->qos->plugin->engine.phase == PHASE_CONFIGURING)
		return true;
	/* A dead switch costs timeouts, and has a task for each of its HCAs. */
	if (is_lost(tally, run->task->node))
		return false;
	links_check_routes(&access, &(struct link_tables *){ &device }, 1);
	if (device.cut_off && run->is_switch && tally->lost_count < QOS_MAX_LOST)
		tally->lost[tally->lost_count++] = run->task->node;
	run->route_checked = !device.cut_off;
	return run->route_checked;
}

/* What has been read down a stale route is another device's. */
static void give_up(struct run *run)
{
	array_for_each(table, &run->tables)
		table->known = false;
	run->silent = true;
}

static void settle_batch(struct run *run, struct lane_table *tables, size_t count)
{
	struct lane_table *chosen[BATCH];
	size_t writes = 0, reads = 0;

	for (size_t i = 0; i < count; i++)
		chosen[i] = &tables[i];
	if (run->task->reread)
		exchange(run, chosen, count, SMP_GET);

	for (size_t i = 0; i < count; i++)
		if (!run->task->reread || (tables[i].known && !is_confirmed(&tables[i])))
			chosen[writes++] = &tables[i];
	if (writes && !route_is_good(run)) {
		give_up(run);
		return;
	}
	run->tally->differing += writes;
	exchange(run, chosen, writes, SMP_SET);

	for (size_t i = 0; i < writes; i++)
		if (chosen[i]->known && (chosen[i]->closes || !run->task->trust_replies))
			chosen[reads++] = chosen[i];
	exchange(run, chosen, reads, SMP_GET);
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

/* Whether a switch that does not advertise SL2VL is there, yet will not show this table. */
static bool lacks_sl2vl(struct run *run, const struct lane_table *sl2vl)
{
	if (run->advertises_sl2vl)
		return false;
	run->packets[0] = smp_get(&run->target, SMP_NODE_INFO, 0);
	run->packets[1] = packet_for(run, sl2vl, SMP_GET);
	smp_run(run->qos->plugin->smp, run->packets, 2);
	return !run->packets[0].error && run->packets[1].error &&
	       node_info_decode(run->packets[0].data).guid == cl_ntoh64(run->task->node);
}

static void settle(struct run *run)
{
	const struct lane_table *sl2vl = NULL;
	uint16_t unclosed = 0;
	struct lane_table *tables = run->tables.items;
	size_t count = run->tables.count;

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
		sl2vl = tables[i].closes ? &tables[i] : sl2vl;
	}
	/* A class that does not state `police = true` does without it on a switch that cannot. */
	run->task->unpoliced |= run->tables.failed || unclosed & run->qos->now->demanded ||
				(sl2vl && !lacks_sl2vl(run, sl2vl));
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
		array_reset(&run.tables);
		run.silent = run.route_checked = false;
	} while (number++ < last);
	array_free(&run.tables);
	task->unpoliced |= was_unpoliced && tally->cut_short;
	return tally->failed == failed;
}
