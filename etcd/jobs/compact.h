/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps etcd's own past revisions, which we never read, from filling its quota. */
#ifndef IBTENANT_ETCD_JOBS_COMPACT_H
#define IBTENANT_ETCD_JOBS_COMPACT_H

#include "etcd/client/client.h"

/* Call it every minute or so. What fails is left for the next call. */
void compact_if_harmless(struct etcd *etcd);

#endif
