/* SPDX-License-Identifier: BSD-2-Clause */
/* Multicast groups and their members. */
#include "plugin/partitions/groups.h"

#include <string.h>

#include "plugin/subnet/subnet.h"
#include "policy/units.h"

#include <opensm/osm_multicast.h>

#define EXACTLY (IB_PATH_SELECTOR_EXACTLY << 6)
#define IPV4_SIGNATURE 0x401b
#define IPV6_SIGNATURE 0x601b

static uint16_t key_of(const osm_mgrp_t *group)
{
	return pkey_base(cl_ntoh16(group->mcmember_rec.pkey));
}

static osm_mgrp_t *first_forbidden_group(osm_port_t *port, struct pkeys keys)
{
	for (cl_list_item_t *item = cl_qlist_head(&port->mcm_list);
	     item != cl_qlist_end(&port->mcm_list); item = cl_qlist_next(item)) {
		const osm_mcm_port_t *member = PARENT_STRUCT(item, osm_mcm_port_t, list_item);

		if (!pkeys_cover(keys, key_of(member->mgrp)))
			return member->mgrp;
	}
	return NULL;
}

void groups_evict(osm_opensm_t *osm, osm_port_t *port, struct pkeys keys)
{
	/* Leaving may free the group, so the list is searched afresh. The count bounds the loop. */
	for (size_t left = cl_qlist_count(&port->mcm_list); left; left--) {
		osm_mgrp_t *group = first_forbidden_group(port, keys);

		if (!group)
			return;
		osm_mgrp_delete_port(&osm->subn, &osm->log, group, port);
	}
}

static void note_members(const osm_mgrp_t *group, struct guids *guids)
{
	const osm_mcm_port_t *member;

	for_each_in_qmap(member, &group->mcm_port_tbl)
		array_add(guids, cl_ntoh64(member->port->guid));
}

/* The group must be well known, or its last member's leaving would free it. */
static void empty_group(osm_opensm_t *osm, osm_mgrp_t *group)
{
	for (size_t left = cl_qmap_count(&group->mcm_port_tbl);
	     left && cl_qmap_count(&group->mcm_port_tbl); left--) {
		const osm_mcm_port_t *member = (osm_mcm_port_t *)cl_qmap_head(&group->mcm_port_tbl);

		osm_mgrp_delete_port(&osm->subn, &osm->log, group, member->port);
	}
}

static void remove_group(osm_opensm_t *osm, osm_mgrp_t *group)
{
	group->well_known = TRUE;
	empty_group(osm, group);
	group->well_known = FALSE;
	osm_mgrp_cleanup(&osm->subn, group);
}

void groups_empty(osm_opensm_t *osm, osm_prtn_t *prtn)
{
	for (int i = 0; i < prtn->nmgrps; i++)
		empty_group(osm, prtn->mgrps[i]);
}

static bool is_ip_group(const ib_member_rec_t *record)
{
	uint16_t signature = cl_ntoh16(record->mgid.ip_multicast.signature);

	return signature == IPV4_SIGNATURE || signature == IPV6_SIGNATURE;
}

bool group_names_another_key(const ib_member_rec_t *record)
{
	return is_ip_group(record) &&
	       ib_pkey_get_base(record->mgid.ip_multicast.p_key) != ib_pkey_get_base(record->pkey);
}

void groups_remove_squatters(osm_opensm_t *osm, const struct partition *partition)
{
	for (size_t i = 0; i < partition->group_count; i++) {
		osm_mgrp_t *group;
		ib_gid_t mgid;

		memcpy(mgid.raw, partition->groups[i].mgid, sizeof(mgid.raw));
		group = osm_get_mgrp_by_mgid(&osm->subn, &mgid);
		if (group && !group->well_known && key_of(group) != partition->pkey)
			remove_group(osm, group);
	}
}

bool groups_share_is_used(osm_opensm_t *osm, const struct policy *policy, const osm_port_t *port)
{
	osm_subn_t *subnet = &osm->subn;
	size_t lids = subnet->max_mcast_lid_ho + 1U - IB_LID_MCAST_START_HO, owned = 0, unused = 0;
	const void *owner = subnet_port_owner(policy, port);

	if (2 * cl_fmap_count(&subnet->mgrp_mgid_tbl) < lids)
		return false;
	for (size_t i = 0; i < lids; i++) {
		const osm_mgrp_box_t *box = subnet->mboxes[i];
		const osm_mgrp_t *group;
		const osm_mcm_port_t *member;

		unused += !box;
		if (!box)
			continue;
		/* OpenSM does not remember who made a group, so it counts for its first member. */
		group = PARENT_STRUCT(cl_qlist_head(&box->mgrp_list), osm_mgrp_t, list_item);
		member = (osm_mcm_port_t *)cl_qmap_head(&group->mcm_port_tbl);
		owned += !group->well_known && cl_qmap_count(&group->mcm_port_tbl) &&
			 subnet_port_owner(policy, member->port) == owner;
	}
	return owned >= unused;
}

/* Hosts copy the broadcast group's values into the IP groups that they create themselves. */
static void remove_derived_groups(osm_opensm_t *osm, uint16_t pkey, struct guids *rejoin)
{
	cl_fmap_t *groups = &osm->subn.mgrp_mgid_tbl;
	cl_fmap_item_t *next = cl_fmap_head(groups);

	while (next != cl_fmap_end(groups)) {
		osm_mgrp_t *group = (osm_mgrp_t *)next;

		next = cl_fmap_next(next);
		if (group->well_known || key_of(group) != pkey ||
		    !is_ip_group(&group->mcmember_rec))
			continue;
		note_members(group, rejoin);
		remove_group(osm, group);
	}
}

/* OpenSM's file parser ignores a service level while QoS is off. */
static uint8_t service_level(const osm_opensm_t *osm, const struct multicast_group *wanted)
{
	return osm->subn.opt.qos ? wanted->sl : 0;
}

/* Changed in place, so that the group keeps its multicast LID. Returns whether anything changed. */
static bool update_group(osm_opensm_t *osm, osm_mgrp_t *group, const struct multicast_group *wanted)
{
	ib_member_rec_t record = group->mcmember_rec;
	uint8_t hop_limit;

	ib_member_get_sl_flow_hop(record.sl_flow_hop, NULL, NULL, &hop_limit);
	record.mtu = mtu_to_code(wanted->mtu) | EXACTLY;
	record.rate = rate_to_code(wanted->rate_mbps) | EXACTLY;
	record.qkey = cl_hton32(wanted->qkey);
	record.tclass = wanted->traffic_class;
	/* OpenSM's own helper for this overflows an int from SL 8 up. */
	record.sl_flow_hop = cl_hton32((uint32_t)service_level(osm, wanted) << 28 |
				       wanted->flow_label << 8 | hop_limit);
	if (record.mtu == group->mcmember_rec.mtu && record.rate == group->mcmember_rec.rate &&
	    record.qkey == group->mcmember_rec.qkey &&
	    record.tclass == group->mcmember_rec.tclass &&
	    record.sl_flow_hop == group->mcmember_rec.sl_flow_hop)
		return false;
	group->mcmember_rec = record;
	osm->sa.dirty = TRUE;
	return true;
}

static bool is_wanted(const struct partition *partition, const osm_mgrp_t *group)
{
	for (size_t i = 0; i < partition->group_count; i++)
		if (!memcmp(partition->groups[i].mgid, group->mcmember_rec.mgid.raw,
			    sizeof(ib_gid_t)))
			return true;
	return false;
}

static void remove_unwanted(osm_opensm_t *osm, osm_prtn_t *prtn, const struct partition *partition)
{
	int kept = 0;

	for (int i = 0; i < prtn->nmgrps; i++) {
		if (is_wanted(partition, prtn->mgrps[i]))
			prtn->mgrps[kept++] = prtn->mgrps[i];
		else
			remove_group(osm, prtn->mgrps[i]);
	}
	prtn->nmgrps = kept;
}

size_t groups_match(osm_opensm_t *osm, osm_prtn_t *prtn, const struct partition *partition,
		    struct guids *rejoin)
{
	size_t refused = 0;

	remove_unwanted(osm, prtn, partition);
	for (size_t i = 0; i < partition->group_count; i++) {
		const struct multicast_group *wanted = &partition->groups[i];
		osm_mgrp_t *group;
		ib_gid_t mgid;

		memcpy(mgid.raw, wanted->mgid, sizeof(mgid.raw));
		group = osm_get_mgrp_by_mgid(&osm->subn, &mgid);
		/* An MGID that is in use under another key stays that partition's. */
		if (group && key_of(group) != partition->pkey) {
			refused++;
			continue;
		}
		if (osm_prtn_add_mcgroup(&osm->log, &osm->subn, prtn,
					 rate_to_code(wanted->rate_mbps), mtu_to_code(wanted->mtu),
					 service_level(osm, wanted), wanted->scope, wanted->qkey,
					 wanted->traffic_class, wanted->flow_label,
					 &mgid) != IB_SUCCESS) {
			refused++;
		} else if (group && update_group(osm, group, wanted)) {
			note_members(group, rejoin);
			if (partition->ipoib && i == 0)
				remove_derived_groups(osm, partition->pkey, rejoin);
		}
	}
	return refused;
}
