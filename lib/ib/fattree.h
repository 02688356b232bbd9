/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Generates rail-optimized fat trees, regular enough for OpenSM's ftree engine with no root file.
 *
 * A leaf serves radix/2 ports: one rail of that many consecutive hosts. Management and storage
 * hosts have one port each, on leaves of their own. Up to `radix` leaves make a tree of two levels,
 * where each leaf has one cable to each spine. More make one of three, in equal pods; if the leaves
 * do not divide evenly, the last ports are spread over the few leaves that fill the last pod.
 *
 * With 8 rails and radix 64:
 *
 *     ports  hosts  oversubscription  leaves  spines  cores
 *     1,024    128                 2      32      16      0
 *     4,096    512                 1     128     128     64
 *    16,384  2,048                 1     512     512    256
 *
 * Descriptions are "gpu001 mlx5_0", "mgmt01 mlx5_0", "stor01 mlx5_0", "leaf01", "spine01" and
 * "core01"; numbers grow past that padding as they must ("gpu1000"). Every link is 4xHDR.
 */
#ifndef IBTENANT_LIB_IB_FATTREE_H
#define IBTENANT_LIB_IB_FATTREE_H

#include "lib/base/diag.h"
#include "lib/ib/fabric.h"

struct fattree_shape {
	unsigned int hosts;
	unsigned int rails;            /* ports a host */
	unsigned int radix;            /* ports a switch */
	unsigned int oversubscription; /* a leaf's host ports for each uplink; 1 is non-blocking */
	unsigned int management_hosts;
	unsigned int storage_hosts;
};

/*
 * sm_guid is the first management host's port, or the first host's if there is none.
 * NULL after an error, which is in `diags`.
 */
struct fabric *fattree_generate(const struct fattree_shape *shape, struct diags *diags);

#endif
