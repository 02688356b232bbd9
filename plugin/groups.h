/* SPDX-License-Identifier: BSD-2-Clause */
/* OpenSM's multicast groups. Every function needs OpenSM's lock for writing. */
#ifndef IBTENANT_PLUGIN_GROUPS_H
#define IBTENANT_PLUGIN_GROUPS_H

#include "plugin/plugin.h"

/* Takes the port out of every group whose key it does not have. */
void groups_evict(osm_opensm_t *osm, osm_port_t *port, struct pkeys keys);

/*
 * Gives `prtn` the groups of `partition`. Members of a group that changed are appended to `rejoin`
 * (GUIDs). Returns how many groups OpenSM would not create.
 */
size_t groups_match(osm_opensm_t *osm, osm_prtn_t *prtn, const struct partition *partition,
		    struct buf *rejoin);
/* Empties the partition's groups, so that deleting it removes them. */
void groups_empty(osm_opensm_t *osm, osm_prtn_t *prtn);

#endif
