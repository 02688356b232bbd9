/* SPDX-License-Identifier: BSD-2-Clause */
/* The operator's own list of GUIDs and names: a node-name map of infiniband-diags, or a CSV file.
 */
#ifndef IBTENANT_CLI_ENROLL_MAP_H
#define IBTENANT_CLI_ENROLL_MAP_H

#include "cli/enroll/map_row.h"
#include "lib/ib/fabric.h"

/* Adds a file of either format. False after an error. */
bool name_map_read(struct name_map *map, const char *path, struct diags *diags);
/* After the last file: checks the rows against each other and the fabric. False after an error. */
bool name_map_match(struct name_map *map, const struct fabric *fabric, struct diags *diags);
void name_map_free(struct name_map *map);

/* The row for the port's GUID, or else for its node's. NULL if there is none, or `map` is NULL. */
const struct map_row *name_map_find(const struct name_map *map, const struct fabric_port *endport);

#endif
