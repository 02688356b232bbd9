/* SPDX-License-Identifier: BSD-2-Clause */
/* Fills in a discovered fabric's nodes and ports from the attributes that were read. */
#ifndef IBTENANT_MAD_DESCRIBE_H
#define IBTENANT_MAD_DESCRIBE_H

#include "mad/discovery.h"

/* For a discovery that found its local port. */
void discovery_describe(struct discovery *discovery);
/* Gives the ports the VLs that they will have under an OpenSM with this option. */
void discovery_assume_lanes(struct discovery *discovery, uint64_t max_op_vls);

#endif
