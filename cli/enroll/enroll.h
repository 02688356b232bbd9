/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Turns a fabric into an inventory. Descriptions suggest names and nothing more: one that is a
 * factory default, unfit for a name or shared with another device gives way to a GUID-based name.
 */
#ifndef IBTENANT_CLI_ENROLL_ENROLL_H
#define IBTENANT_CLI_ENROLL_ENROLL_H

#include "lib/ib/fabric.h"
#include "policy/policy.h"

/* Appends the text of an inventory.conf. Warnings go to `diags`. Returns 0 or -ENOMEM. */
int enroll_inventory(const struct fabric *fabric, struct buf *out, struct diags *diags);

struct enrolled_switch {
	const struct fabric_node *node;
	const char *name;
	const char *unnamed; /* why the name is GUID-based; NULL if it is not */
};

struct enrolled_port {
	const struct fabric_port *port;
	const char *host;
	const char *name;
	const char *unnamed; /* as above */
};

/* The devices to add to an inventory. Add them, name them, then write them. */
struct enrollment {
	const struct fabric *fabric;
	const struct policy *known; /* whose names are taken; may be NULL */
	struct arena *arena;
	const char **switch_names; /* by node index; the caller fills in those already known */
	struct ARRAY_OF(struct enrolled_switch) switches; /* by name once named */
	struct ARRAY_OF(struct enrolled_port) ports;      /* by host and name once named */
	size_t aggregation_nodes;                         /* left out */
};

/* These return 0 or -ENOMEM, and the enrollment must be freed either way. */
int enrollment_start(struct enrollment *enrollment, const struct fabric *fabric,
		     const struct policy *known, struct diags *diags);
int enrollment_of_all(struct enrollment *enrollment, const struct fabric *fabric,
		      struct diags *diags);
int enrollment_name(struct enrollment *enrollment, struct diags *diags);
void enrollment_free(struct enrollment *enrollment);

/* False for a SHARP aggregation node, which it counts, and with a warning for a duplicate GUID. */
bool enrollment_admits(struct enrollment *enrollment, size_t endport_index, struct diags *diags);
void enrollment_add(struct enrollment *enrollment, const struct fabric_port *endport);

/* The host that an HCA's description names, or NULL. */
const char *enrollment_claimed_host(struct enrollment *enrollment, const struct fabric_port *port);

/* The name of the switch that `port->peer` is on. NULL for a port that is on no named switch. */
const char *enrollment_switch_of(const struct enrollment *enrollment,
				 const struct fabric_port *port);
/* Appends the sections, each block after an empty line. */
void enrollment_write(const struct enrollment *enrollment, struct buf *out);
/* {"switches": [...], "hosts": [...]}, as doc/inventory.md describes. */
json_t *enrollment_to_json(const struct enrollment *enrollment);

#endif
