/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads and writes PKey tables. */
#include "plugin/smp/tables.h"

#include <errno.h>
#include <string.h>

#include "plugin/smp/port_info.h"
#include "plugin/smp/smp.h"
#include "plugin/subnet/subnet.h"

#define TRIES 3
/* A dead device costs whole timeouts. It is left to the next round, so that others need not wait.
 */
#define TIME_FOR_TRIES SECOND
/* Bounds the memory for packets, and the time for which OpenSM's lock is held. */
#define LINKS_PER_BATCH 256

static size_t block_count(const struct table *table)
{
	return ((size_t)table->size + PKEY_BLOCK_SIZE - 1) / PKEY_BLOCK_SIZE;
}

static size_t entries_in_block(const struct table *table, size_t block)
{
	size_t rest = table->size - block * PKEY_BLOCK_SIZE;

	return rest < PKEY_BLOCK_SIZE ? rest : PKEY_BLOCK_SIZE;
}

static void take_block(struct table *table, size_t block, const ib_pkey_table_t *entries)
{
	for (size_t i = 0; i < entries_in_block(table, block); i++) {
		uint16_t pkey = cl_ntoh16(entries->pkey_entry[i]);

		table->actual[block * PKEY_BLOCK_SIZE + i] = pkey_base(pkey) ? pkey : 0;
	}
}

static bool block_differs(const struct table *table, size_t block)
{
	size_t first = block * PKEY_BLOCK_SIZE;

	return memcmp(table->actual + first, table->wanted + first,
		      entries_in_block(table, block) * sizeof(uint16_t)) != 0;
}

static int table_load(struct plugin *plugin, struct arena *arena, osm_physp_t *physp,
		      struct table *table)
{
	table->target = smp_target_of(plugin->osm, physp);
	table->switch_port = physp->p_node->sw ? physp->port_num : 0;
	table->size = subnet_pkey_capacity(physp);
	if (!table->actual || table->room < table->size) {
		table->actual = arena_array(arena, 2 * (size_t)table->size, sizeof(uint16_t));
		table->room = table->size;
	}
	if (!table->actual)
		return -ENOMEM;
	memset(table->actual, 0, table->size * sizeof(uint16_t));
	table->wanted = table->actual + table->size;

	/* Discovery reads the tables of the ports that it marks. */
	table->fresh = plugin->engine.phase == PHASE_CONFIGURING && physp->need_update &&
		       !physp->pkeys.rcv_blocks_cnt;
	for (size_t block = 0; block < block_count(table); block++) {
		const ib_pkey_table_t *cached = osm_pkey_tbl_block_get(&physp->pkeys, block);

		if (cached)
			take_block(table, block, cached);
		else
			table->fresh = false;
	}
	memcpy(table->wanted, table->actual, table->size * sizeof(uint16_t));
	return 0;
}

/* The HCA is reached through its switch port, so that making sure of the switch covers both. */
static void route_through_switch(osm_opensm_t *osm, osm_physp_t *endport, struct link_tables *link)
{
	osm_physp_t *edge = subnet_edge_port(endport);
	osm_physp_t *on_switch = endport->p_node->sw ? endport : edge;
	struct dr_path path;

	if (!on_switch)
		return;
	link->switch_guid = cl_ntoh64(on_switch->p_node->node_info.node_guid);
	link->to_switch = smp_target_of(osm, on_switch);
	path = link->to_switch.path;
	if (edge && endport->port_guid != osm->subn.sm_port_guid &&
	    dr_path_extend(&path, edge->port_num) == 0)
		link->own.target.path = path;
}

int link_load(struct plugin *plugin, struct arena *arena, uint64_t guid, struct link_tables *link)
{
	osm_port_t *port = subnet_find_port(plugin->osm, guid);
	osm_physp_t *edge = port ? subnet_edge_port(port->p_physp) : NULL;

	*link = (struct link_tables){
		.guid = guid,
		.own = { .actual = link->own.actual, .room = link->own.room },
		.edge = { .actual = link->edge.actual, .room = link->edge.room },
	};
	if (!port)
		return -ENOENT;
	link->active = subnet_link_is_active(port->p_physp);
	if (table_load(plugin, arena, port->p_physp, &link->own))
		return -ENOMEM;
	route_through_switch(plugin->osm, port->p_physp, link);
	if (!edge || !subnet_pkey_capacity(edge))
		return 0;
	link->enforceable = enforcement_advertised(edge->p_node->sw);
	link->enforced = edge->port_info.vl_enforce & ENFORCE_BOTH;
	return table_load(plugin, arena, edge, &link->edge);
}

/* Packets, and for each the table that it is about. */
struct batch {
	struct buf packets;
	struct buf subjects;
};

struct subject {
	uint64_t guid;
	struct table *table;
};

static void add_packet(struct batch *batch, uint8_t method, struct subject subject, size_t block)
{
	const struct table *table = subject.table;
	ib_pkey_table_t entries = { { 0 } };
	struct smp packet = {
		.target = &table->target,
		.method = method,
		.attribute = IB_MAD_ATTR_P_KEY_TABLE,
		.modifier = (uint32_t)table->switch_port << 16 | (uint32_t)block,
	};

	for (size_t i = 0; i < entries_in_block(table, block); i++)
		entries.pkey_entry[i] = cl_hton16(table->wanted[block * PKEY_BLOCK_SIZE + i]);
	memcpy(packet.data, &entries, sizeof(entries));
	buf_add(&batch->packets, &packet, sizeof(packet));
	buf_add(&batch->subjects, &subject, sizeof(subject));
}

static void add_table(struct batch *batch, uint8_t method, struct subject subject)
{
	bool whole = method == IB_MAD_METHOD_GET && !subject.table->fresh;

	for (size_t block = 0; block < block_count(subject.table); block++)
		if (whole || block_differs(subject.table, block))
			add_packet(batch, method, subject, block);
}

static void cache_block(osm_opensm_t *osm, struct subject subject, uint16_t block,
			ib_pkey_table_t *entries)
{
	osm_port_t *port = subnet_find_port(osm, subject.guid);
	osm_physp_t *physp = port ? port->p_physp : NULL;
	const ib_pkey_table_t *cached;

	if (physp && subject.table->switch_port)
		physp = subnet_edge_port(physp);
	if (!physp)
		return;
	cached = osm_pkey_tbl_block_get(&physp->pkeys, block);
	if (cached && memcmp(cached, entries, sizeof(*entries)) == 0)
		return;
	osm_pkey_tbl_set(&physp->pkeys, block, entries, osm->subn.opt.allow_both_pkeys);
	/* OpenSM's memory of former indexes could put a key on top of one that we have placed. */
	cl_map_remove_all(&physp->pkeys.accum_pkeys);
	physp->pkeys.last_pkey_idx = 0;
}

static void take_replies(osm_opensm_t *osm, const struct batch *batch)
{
	const struct smp *packets = BUF_ITEMS(&batch->packets, struct smp);
	const struct subject *subjects = BUF_ITEMS(&batch->subjects, struct subject);
	size_t count = BUF_COUNT(&batch->packets, struct smp);

	for (size_t i = 0; i < count; i++) {
		subjects[i].table->fresh = true;
		subjects[i].table->silent = false;
	}
	cl_plock_excl_acquire(&osm->lock);
	for (size_t i = 0; i < count; i++) {
		struct table *table = subjects[i].table;
		uint16_t block = (uint16_t)packets[i].modifier;
		ib_pkey_table_t entries;

		if (!packets[i].ok) {
			table->fresh = false;
			table->silent = true;
			continue;
		}
		memcpy(&entries, packets[i].data, sizeof(entries));
		take_block(table, block, &entries);
		cache_block(osm, subjects[i], block, &entries);
	}
	cl_plock_release(&osm->lock);
}

/* Returns the number of packets sent. The reply to a write proves nothing, and is not looked at. */
static size_t exchange(struct plugin *plugin, uint8_t method, struct link_tables *const *links,
		       size_t count)
{
	struct batch batch = { 0 };
	size_t sent = 0;

	for (size_t i = 0; i < count; i++) {
		if (links[i]->cut_off)
			continue;
		add_table(&batch, method, (struct subject){ links[i]->guid, &links[i]->edge });
		add_table(&batch, method, (struct subject){ links[i]->guid, &links[i]->own });
	}
	if (batch.packets.failed || batch.subjects.failed) {
		for (size_t i = 0; i < count; i++) {
			links[i]->own.fresh = false;
			links[i]->own.silent = true;
		}
	} else if (batch.packets.length) {
		sent = BUF_COUNT(&batch.packets, struct smp);
		smp_run(plugin->smp, BUF_ITEMS(&batch.packets, struct smp), sent);
		if (method == IB_MAD_METHOD_GET)
			take_replies(plugin->osm, &batch);
	}
	buf_free(&batch.packets);
	buf_free(&batch.subjects);
	return sent;
}

static size_t batch_size(size_t first, size_t count)
{
	return count - first < LINKS_PER_BATCH ? count - first : LINKS_PER_BATCH;
}

void links_read(struct plugin *plugin, struct link_tables *const *links, size_t count)
{
	for (size_t i = 0; i < count; i++)
		links[i]->own.fresh = links[i]->edge.fresh = false;
	for (size_t first = 0; first < count; first += LINKS_PER_BATCH)
		exchange(plugin, IB_MAD_METHOD_GET, links + first, batch_size(first, count));
}

void links_program(struct plugin *plugin, struct link_tables *const *links, size_t count)
{
	for (size_t first = 0; first < count; first += LINKS_PER_BATCH) {
		size_t size = batch_size(first, count);
		int64_t give_up = clock_monotonic() + TIME_FOR_TRIES;

		for (int try = 0; try < TRIES && clock_monotonic() < give_up; try++) {
			exchange(plugin, IB_MAD_METHOD_SET, links + first, size);
			if (!exchange(plugin, IB_MAD_METHOD_GET, links + first, size))
				break;
		}
	}
}
