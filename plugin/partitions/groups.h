/* SPDX-License-Identifier: BSD-2-Clause */
/* OpenSM's multicast groups. Every function needs OpenSM's lock for writing. */
#ifndef IBTENANT_PLUGIN_PARTITIONS_GROUPS_H
#define IBTENANT_PLUGIN_PARTITIONS_GROUPS_H

#include "lib/base/array.h"
#include "lib/base/buf.h"
#include "lib/ib/pkey.h"
#include "plugin/core/opensm.h"
#include "policy/policy.h"

/* Takes the port out of every group whose key it does not have. */
void groups_evict(osm_opensm_t *osm, osm_port_t *port, struct pkeys keys);

/*
 * Gives `prtn` the groups of `partition`. Members of a group that changed are appended to `rejoin`.
 * Returns how many groups OpenSM would not create.
 */
size_t groups_match(osm_opensm_t *osm, osm_prtn_t *prtn, const struct partition *partition,
		    struct guids *rejoin);
/* Empties the partition's groups, so that deleting it removes them. */
void groups_empty(osm_opensm_t *osm, osm_prtn_t *prtn);

/* Removes the groups that hosts made under another key with the partition's MGIDs. */
void groups_remove_squatters(osm_opensm_t *osm, const struct partition *partition);
/* Whether it is an IPoIB group whose MGID has another key than the group itself. */
bool group_names_another_key(const ib_member_rec_t *record);
/*
 * Whether the port's owner holds as many multicast LIDs as are left. So no owner can take more than
 * half of what the others leave. `policy` may be NULL.
 */
bool groups_share_is_used(osm_opensm_t *osm, const struct policy *policy, const osm_port_t *port);

#endif
