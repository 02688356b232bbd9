/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Turns a fabric into an inventory. The operator's name map comes first. Descriptions suggest names
 * and nothing more: one that is a factory default, unfit for a name or shared with another device
 * gives way to a GUID-based name.
 */
#ifndef IBTENANT_CLI_ENROLL_ENROLL_H
#define IBTENANT_CLI_ENROLL_ENROLL_H

#include "cli/enroll/description.h"
#include "cli/enroll/map.h"
#include "policy/policy.h"

/* Appends the text of an inventory.conf. Warnings go to `diags`. Returns 0 or -ENOMEM. */
int enroll_inventory(const struct fabric *fabric, struct buf *out, struct diags *diags);

struct enrolled_switch {
	const struct fabric_node *node;
	const char *name;
	const struct map_row *row; /* NULL if the map does not name it */
	enum naming unnamed;       /* why the name is GUID-based, if it is */
};

struct enrolled_port {
	const struct fabric_port *port;
	const char *host;
	const char *name;
	const struct map_row *row;
	enum naming unnamed;
	const struct host *joins; /* the known host that the map adds it to, or NULL */
};

/* The devices to add to an inventory. Add them, name them, then write them. */
struct enrollment {
	const struct fabric *fabric;
	const struct policy *known; /* whose names are taken; may be NULL */
	const struct name_map *map; /* matched with the fabric; may be NULL */
	struct arena *arena;
	const char **switch_names; /* by node index; the caller fills in those already known */
	struct ARRAY_OF(struct enrolled_switch) switches; /* by name once named */
	struct ARRAY_OF(struct enrolled_port) ports;      /* by host and name once named */
	size_t aggregation_nodes;                         /* left out */
};

/* These return 0, -ENOMEM, or -EINVAL for a fault in the map, and the enrollment must be freed
 * either way. */
int enrollment_start(struct enrollment *enrollment, const struct fabric *fabric,
		     const struct policy *known, const struct name_map *map, struct diags *diags);
int enrollment_of_all(struct enrollment *enrollment, const struct fabric *fabric,
		      const struct name_map *map, struct diags *diags);
int enrollment_name(struct enrollment *enrollment, struct diags *diags);
void enrollment_free(struct enrollment *enrollment);

/* False for a SHARP aggregation node, which it counts, and with a warning for a duplicate GUID. */
bool enrollment_admits(struct enrollment *enrollment, size_t endport_index, struct diags *diags);
void enrollment_add(struct enrollment *enrollment, const struct fabric_port *endport);

/* The host that the map, or else the HCA's description, names; or NULL. */
const char *enrollment_claimed_host(struct enrollment *enrollment, const struct fabric_port *port);
/* Fills in `sw` likewise from its node. False when out of memory. */
bool enrollment_claimed_switch(struct enrollment *enrollment, struct enrolled_switch *sw);
/* NULL if there is none, or `policy` is NULL. */
const struct inventory_switch *switch_named(const struct policy *policy, const char *name);

/* The name of the switch that `port->peer` is on. NULL for a port that is on no named switch. */
static inline const char *enrollment_switch_of(const struct enrollment *enrollment,
					       const struct fabric_port *port)
{
	const struct fabric_port *edge = fabric_edge_port(port);

	return edge ? enrollment->switch_names[edge->node->index] : NULL;
}

/* Appends one port's section, with no line end. */
void enrollment_write_port(const struct enrollment *enrollment, const struct enrolled_port *hca,
			   struct buf *out);
/* Appends a whole inventory.conf. */
void enrollment_write_file(const struct enrollment *enrollment, struct buf *out);
/* Appends the sections of switches and of new hosts, each block after an empty line. */
void enrollment_write(const struct enrollment *enrollment, struct buf *out);
/* {"switches": [...], "hosts": [...]}, as doc/inventory.md describes. */
json_t *enrollment_to_json(const struct enrollment *enrollment);

#endif
