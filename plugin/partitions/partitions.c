/* SPDX-License-Identifier: BSD-2-Clause */
/* OpenSM's partition objects, which its subnet administrator answers from. */
#include "plugin/partitions/partitions.h"

#include "engine/core/alarm.h"
#include "plugin/partitions/groups.h"
#include "plugin/partitions/reregister.h"
#include "plugin/subnet/subnet.h"

static osm_prtn_t *find_prtn(osm_opensm_t *osm, uint16_t pkey)
{
	cl_qmap_t *table = &osm->subn.prtn_pkey_tbl;
	cl_map_item_t *item = cl_qmap_get(table, cl_hton16(pkey_base(pkey)));

	return item == cl_qmap_end(table) ? NULL : (osm_prtn_t *)item;
}

static osm_prtn_t *find_or_make_prtn(struct plugin *plugin, uint16_t pkey)
{
	osm_opensm_t *osm = plugin->osm;
	const struct partition *partition =
		policy_find_pkey(plugin->engine.policy, pkey_base(pkey));
	osm_prtn_t *prtn = find_prtn(osm, pkey);

	if (prtn)
		return prtn;
	return osm_prtn_make_new(&osm->log, &osm->subn, partition ? partition->name : NULL,
				 cl_hton16(pkey_base(pkey)));
}

static void remove_member(osm_prtn_t *prtn, const osm_port_t *port)
{
	if (!prtn)
		return;
	cl_map_remove(&prtn->full_guid_tbl, port->guid);
	cl_map_remove(&prtn->part_guid_tbl, port->guid);
}

static void set_memberships(struct plugin *plugin, const struct job *job, osm_port_t *port)
{
	struct pkeys keys = keyset_pkeys(&job->port->authorised);
	const struct keyset *listed = &job->port->published;
	osm_prtn_t *prtn;

	for (size_t i = 0; i < listed->count; i++)
		remove_member(find_prtn(plugin->osm, listed->keys[i]), port);
	if (listed->incomplete)
		for_each_in_qmap(prtn, &plugin->osm->subn.prtn_pkey_tbl)
			remove_member(prtn, port);
	/* Should memory run out here, the next heavy sweep builds these maps anew. */
	for (size_t i = 0; i < keys.count; i++) {
		prtn = find_or_make_prtn(plugin, keys.keys[i]);
		if (prtn)
			cl_map_insert(pkey_is_full(keys.keys[i]) ? &prtn->full_guid_tbl :
								   &prtn->part_guid_tbl,
				      port->guid, port->p_physp);
	}
}

static void update_partition(struct plugin *plugin, osm_prtn_t *prtn, struct guids *rejoin)
{
	osm_opensm_t *osm = plugin->osm;
	const struct partition *partition =
		policy_find_pkey(plugin->engine.policy, cl_ntoh16(prtn->pkey));

	if (!cl_map_count(&prtn->full_guid_tbl) && !cl_map_count(&prtn->part_guid_tbl)) {
		groups_empty(osm, prtn);
		cl_qmap_remove_item(&osm->subn.prtn_pkey_tbl, &prtn->map_item);
		osm_prtn_delete(&osm->subn, &prtn);
		return;
	}
	if (!partition)
		return;
	prtn->sl = osm->subn.opt.qos ? partition->sl : 0;
	if (groups_match(osm, prtn, partition, rejoin))
		alarm_warn(&plugin->engine, ALARM_MULTICAST, partition->name,
			   "see OpenSM's log; the switches may have no multicast LID left",
			   "OpenSM did not create a multicast group of %s", partition->name);
}

void partitions_update(struct engine *engine, struct job *const *jobs, size_t count)
{
	struct plugin *plugin = plugin_of(engine);
	osm_opensm_t *osm = plugin->osm;
	cl_qmap_t *table = &osm->subn.prtn_pkey_tbl;
	struct guids rejoin = { 0 };

	if (osm_exit_flag)
		return;
	alarms_review(&plugin->engine, ALARM_MULTICAST);
	cl_plock_excl_acquire(&osm->lock);
	for (size_t i = 0; i < count; i++) {
		struct tracked_port *tracked = jobs[i]->port;
		osm_port_t *port = subnet_find_port(osm, tracked->guid);

		if (!port)
			continue;
		groups_evict(osm, port, keyset_pkeys(&tracked->authorised));
		/* In a sweep, OpenSM is about to build the memberships from our file. */
		if (plugin->engine.phase != PHASE_CONFIGURING)
			set_memberships(plugin, jobs[i], port);
		keyset_assign(&tracked->published, keyset_pkeys(&tracked->authorised));
	}
	for (size_t i = 0; i < plugin->engine.policy->partition_count; i++)
		groups_remove_squatters(osm, &plugin->engine.policy->partitions[i]);
	for (cl_map_item_t *next = cl_qmap_head(table); next != cl_qmap_end(table);) {
		osm_prtn_t *prtn = (osm_prtn_t *)next;

		next = cl_qmap_next(next);
		update_partition(plugin, prtn, &rejoin);
	}
	cl_plock_release(&osm->lock);
	alarms_settle(&plugin->engine, ALARM_MULTICAST);

	request_reregistration(plugin, rejoin.items, rejoin.count);
	array_free(&rejoin);
}
