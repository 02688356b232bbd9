/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps a link from going Active, by having OpenSM forget what it discovered behind it, as it does
 * itself with a port whose tables it could not read. Only between discovery and the rest of a
 * heavy sweep, with OpenSM's lock held for writing. The next heavy sweep discovers it afresh.
 */
#ifndef IBTENANT_PLUGIN_SUBNET_WITHHOLD_H
#define IBTENANT_PLUGIN_SUBNET_WITHHOLD_H

#include "plugin/core/opensm.h"

void withhold_endport(osm_port_t *port);
/* Withholds every HCA whose link is not Active yet. It needs no memory. */
void withhold_new_links(osm_opensm_t *osm);

/* For a link between switches. Call withhold_unreachable() after the last one. */
void withhold_cable(osm_opensm_t *osm, osm_physp_t *end);
void withhold_unreachable(osm_opensm_t *osm);

#endif
