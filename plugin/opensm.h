/* SPDX-License-Identifier: BSD-2-Clause */
/* OpenSM's headers, and the walk over its tables. */
#ifndef IBTENANT_PLUGIN_OPENSM_H
#define IBTENANT_PLUGIN_OPENSM_H

#include <opensm/osm_config.h>

#include <opensm/osm_opensm.h>
#include <opensm/osm_partition.h>

/* Visits each object of a cl_qmap_t. `item` points to a type that starts with its cl_map_item_t. */
#define for_each_in_qmap(item, map)                                                        \
	for ((item) = (void *)cl_qmap_head(map); (const void *)(item) != cl_qmap_end(map); \
	     (item) = (void *)cl_qmap_next((const cl_map_item_t *)(const void *)(item)))

#endif
