/* SPDX-License-Identifier: BSD-2-Clause */
/* Topology files: what ibnetdiscover prints and ibsim reads. */
#ifndef IBTENANT_LIB_IB_TOPOLOGY_H
#define IBTENANT_LIB_IB_TOPOLOGY_H

#include "lib/base/diag.h"
#include "lib/ib/fabric.h"

#define TOPOLOGY_MAX_BYTES (256U << 20)
#define TOPOLOGY_MAX_NODES 262144
#define TOPOLOGY_MAX_PORTS 2097152

/* The comment by which a file names the subnet manager's port; ibnetdiscover does not say. */
#define TOPOLOGY_SM_COMMENT "# Subnet manager on port"

/*
 * Reads ibnetdiscover's default, -g or -p output, and skips any other lines around it. -p gives no
 * node GUIDs, so there each HCA port is a node of its own, with the port's GUID.
 * NULL after an error, which is in `diags`.
 */
struct fabric *topology_parse(const char *name, const char *text, size_t size, struct diags *diags);
/* The same from a file or a pipe; "-" is standard input. */
struct fabric *topology_read(const char *path, struct diags *diags);

/*
 * Appends the fabric in a form that ibsim loads. Its first node holds `fabric->sm_guid`, if set.
 *
 * Port GUIDs, switch GUIDs and switch port numbers are kept. ibsim takes an HCA's port GUID to be
 * its node GUID plus the port number, so an HCA's node GUID is chosen to suit, and an HCA whose
 * ports do not follow that rule becomes a node for each port. LIDs are left to the subnet manager.
 * Links faster than 4xHDR, or of unknown rate, become 4xHDR.
 */
void topology_write(const struct fabric *fabric, struct buf *out);

#define TOPOLOGY_ID_SIZE 24
/*
 * The name that topology_write() gives the node of `port`, as SIM_HOST and ibsim's console take it:
 * "S-", "H-" or "R-" and the 16 digits of the fabric's own node GUID, as ibnetdiscover has it.
 * Where an HCA is split, "-2" and so on is added for each cabled port but the first. Returns `out`.
 */
char *topology_node_id(const struct fabric *fabric, const struct fabric_port *port,
		       char out[TOPOLOGY_ID_SIZE]);

#endif
