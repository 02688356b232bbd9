/* SPDX-License-Identifier: BSD-2-Clause */
/* Between OpenSM's cache and a link's tables. */
#include "plugin/smp/links.h"

#include "mad/link_tables.h"
#include "mad/pkey_table.h"
#include "plugin/subnet/subnet.h"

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
	for (size_t block = 0; block < pkey_table_blocks(table->size); block++) {
		const ib_pkey_table_t *cached = osm_pkey_tbl_block_get(&physp->pkeys, block);

		if (cached)
			table_take_block(table, block, (const uint8_t *)cached);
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
	link->enforceable = subnet_enforceable(edge->p_node->sw);
	link->enforced = edge->port_info.vl_enforce & ENFORCE_BOTH;
	return table_load(plugin, arena, edge, &link->edge);
}

static void cache_block(osm_opensm_t *osm, struct table_subject subject, const struct smp *reply)
{
	uint16_t block = pkey_block_number(reply);
	osm_port_t *port = subnet_find_port(osm, subject.guid);
	osm_physp_t *physp = port ? port->p_physp : NULL;
	const ib_pkey_table_t *cached;
	ib_pkey_table_t entries;

	if (physp && subject.table->switch_port)
		physp = subnet_edge_port(physp);
	if (!physp)
		return;
	memcpy(&entries, reply->data, sizeof(entries));
	cached = osm_pkey_tbl_block_get(&physp->pkeys, block);
	if (cached && memcmp(cached, &entries, sizeof(entries)) == 0)
		return;
	osm_pkey_tbl_set(&physp->pkeys, block, &entries, osm->subn.opt.allow_both_pkeys);
	/* OpenSM's memory of former indexes could put a key on top of one that we have placed. */
	cl_map_remove_all(&physp->pkeys.accum_pkeys);
	physp->pkeys.last_pkey_idx = 0;
}

static void cache_blocks(void *context, const struct smp *replies,
			 const struct table_subject *subjects, size_t count)
{
	osm_opensm_t *osm = ((struct plugin *)context)->osm;

	cl_plock_excl_acquire(&osm->lock);
	for (size_t i = 0; i < count; i++)
		if (!replies[i].error)
			cache_block(osm, subjects[i], &replies[i]);
	cl_plock_release(&osm->lock);
}

static void cache_enforcement(void *context, const struct link_tables *link)
{
	osm_opensm_t *osm = ((struct plugin *)context)->osm;
	osm_port_t *port;
	osm_physp_t *edge;

	/* OpenSM's later writes of PortInfo start from this copy. */
	cl_plock_excl_acquire(&osm->lock);
	port = subnet_find_port(osm, link->guid);
	edge = port ? subnet_edge_port(port->p_physp) : NULL;
	if (edge)
		edge->port_info.vl_enforce =
			(edge->port_info.vl_enforce & ~ENFORCE_BOTH) | link->enforced;
	cl_plock_release(&osm->lock);
}

static void request_sweep(void *context)
{
	engine_request_sweep(&((struct plugin *)context)->engine);
}

struct link_access link_access_of(struct plugin *plugin)
{
	return (struct link_access){
		.channel = plugin->smp,
		.context = plugin,
		.blocks_read = cache_blocks,
		.enforcement_changed = cache_enforcement,
		.route_moved = request_sweep,
	};
}
