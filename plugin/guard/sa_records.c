/* SPDX-License-Identifier: BSD-2-Clause */
/* Alias GUIDs and service records in OpenSM's subnet administrator. */
#include "plugin/guard/sa_records.h"

#include <inttypes.h>

#include <opensm/osm_guid.h>
#include <opensm/osm_multicast.h>

#define EVERY_JOIN_STATE 0x0f

bool guid_is_taken(osm_opensm_t *osm, const struct policy *policy, ib_net64_t guid)
{
	return osm_get_port_by_guid(&osm->subn, guid) ||
	       (policy && (policy_find_port(policy, cl_ntoh64(guid)) ||
			   policy_find_switch(policy, cl_ntoh64(guid))));
}

osm_port_t *service_port(osm_opensm_t *osm, const ib_service_record_t *record)
{
	return osm_get_port_by_alias_guid(&osm->subn, record->service_gid.unicast.interface_id);
}

bool service_key_is_foreign(osm_opensm_t *osm, const ib_service_record_t *record, osm_port_t *port)
{
	return ib_pkey_get_base(record->service_pkey) &&
	       !osm_physp_has_pkey(&osm->log, record->service_pkey, port->p_physp);
}

static void leave_groups(osm_opensm_t *osm, osm_port_t *port, ib_net64_t alias)
{
	cl_list_item_t *next = cl_qlist_head(&port->mcm_list);

	while (next != cl_qlist_end(&port->mcm_list)) {
		osm_mgrp_t *group = (PARENT_STRUCT(next, osm_mcm_port_t, list_item))->mgrp;
		osm_mcm_alias_guid_t *member = osm_mgrp_get_mcm_alias_guid(group, alias);
		ib_member_rec_t leaving = { .scope_state = EVERY_JOIN_STATE };

		next = cl_qlist_next(next);
		if (member)
			osm_mgrp_remove_port(&osm->subn, &osm->log, group, member, &leaving);
	}
}

static void take_alias_off_port(osm_opensm_t *osm, osm_port_t *port, ib_net64_t alias)
{
	osm_physp_t *physp = port->p_physp;

	leave_groups(osm, port, alias);
	/* The port may have stated a smaller size before, so the search ends at the match. */
	for (unsigned int i = 1; physp->p_guids && i < physp->port_info.guid_cap; i++) {
		if ((*physp->p_guids)[i] != alias)
			continue;
		(*physp->p_guids)[i] = 0;
		osm_queue_guidinfo(&osm->sa, port, (uint8_t)(i / GUID_TABLE_MAX_ENTRIES));
		break;
	}
	osm->sa.dirty = TRUE;
}

void aliases_prune(struct plugin *plugin)
{
	osm_opensm_t *osm = plugin->osm;
	cl_qmap_t *aliases = &osm->subn.alias_port_guid_tbl;

	for (cl_map_item_t *next = cl_qmap_head(aliases); next != cl_qmap_end(aliases);) {
		osm_alias_guid_t *alias = (osm_alias_guid_t *)next;
		osm_port_t *holder = alias->p_base_port, *owner;

		next = cl_qmap_next(next);
		if (alias->alias_guid == holder->guid ||
		    !guid_is_taken(osm, plugin->engine.policy, alias->alias_guid))
			continue;
		engine_log(&plugin->engine,
			   "removed alias %#018" PRIx64 " from port %#018" PRIx64
			   ", as it is another port's GUID",
			   cl_ntoh64(alias->alias_guid), cl_ntoh64(holder->guid));
		take_alias_off_port(osm, holder, alias->alias_guid);
		/* OpenSM looks every port up in this table, and found the owner's place taken. */
		owner = osm_get_port_by_guid(&osm->subn, alias->alias_guid);
		if (owner) {
			alias->p_base_port = owner;
			continue;
		}
		cl_qmap_remove_item(aliases, &alias->map_item);
		osm_alias_guid_delete(&alias);
	}
}

static bool service_is_stale(struct plugin *plugin, const ib_service_record_t *record)
{
	osm_port_t *port = service_port(plugin->osm, record);

	if (port)
		return service_key_is_foreign(plugin->osm, record, port);
	return !ib_gid_is_multicast(&record->service_gid) &&
	       !guid_is_taken(plugin->osm, plugin->engine.policy,
			      record->service_gid.unicast.interface_id);
}

void services_prune(struct plugin *plugin)
{
	osm_opensm_t *osm = plugin->osm;
	cl_qlist_t *services = &osm->subn.sa_sr_list;

	for (cl_list_item_t *next = cl_qlist_head(services); next != cl_qlist_end(services);) {
		osm_svcr_t *service = (osm_svcr_t *)next;

		next = cl_qlist_next(next);
		if (!service_is_stale(plugin, &service->service_record))
			continue;
		osm_svcr_remove_from_db(&osm->subn, &osm->log, service);
		osm_svcr_delete(service);
	}
}
