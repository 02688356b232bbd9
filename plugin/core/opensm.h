/* SPDX-License-Identifier: BSD-2-Clause */
/* OpenSM's headers, and a loop over its tables. */
#ifndef IBTENANT_PLUGIN_CORE_OPENSM_H
#define IBTENANT_PLUGIN_CORE_OPENSM_H

#include <opensm/osm_config.h>

#include <opensm/osm_opensm.h>
#include <opensm/osm_partition.h>

/* Exported by the opensm program, but not declared in its headers. */
osm_prtn_t *osm_prtn_make_new(osm_log_t *log, osm_subn_t *subn, const char *name, uint16_t pkey);
ib_api_status_t osm_prtn_add_mcgroup(osm_log_t *log, osm_subn_t *subn, osm_prtn_t *prtn,
				     uint8_t rate, uint8_t mtu, uint8_t sl, uint8_t scope,
				     uint32_t qkey, uint8_t traffic_class, uint32_t flow_label,
				     const ib_gid_t *mgid);

/* Visits each object of a cl_qmap_t. `item` points to a type that starts with its cl_map_item_t. */
#define for_each_in_qmap(item, map)                                                        \
	for ((item) = (void *)cl_qmap_head(map); (const void *)(item) != cl_qmap_end(map); \
	     (item) = (void *)cl_qmap_next((const cl_map_item_t *)(const void *)(item)))

#endif
