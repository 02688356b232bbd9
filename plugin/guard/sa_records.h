/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Removes the alias GUIDs and service records that were in order when a host made them, and that a
 * later policy or HCA has put out of order. Needs OpenSM's lock for writing.
 */
#ifndef IBTENANT_PLUGIN_GUARD_SA_RECORDS_H
#define IBTENANT_PLUGIN_GUARD_SA_RECORDS_H

#include "plugin/core/plugin.h"

/* After ours: the layout of OpenSM's structures depends on its configuration header. */
#include <opensm/osm_service.h>

/* Whether the GUID is that of a port or switch in the inventory or on the fabric. */
bool guid_is_taken(osm_opensm_t *osm, const struct policy *policy, ib_net64_t guid);
/* The port that a service record is about, or NULL. */
osm_port_t *service_port(osm_opensm_t *osm, const ib_service_record_t *record);
/* Whether the record is under a key that the port does not hold. */
bool service_key_is_foreign(osm_opensm_t *osm, const ib_service_record_t *record, osm_port_t *port);

/* Removes each alias that is another port's own GUID. */
void aliases_prune(struct plugin *plugin);
/* Removes each record under a key that its port has lost, or about a port that nobody knows. */
void services_prune(struct plugin *plugin);

#endif
