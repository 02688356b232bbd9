/* SPDX-License-Identifier: BSD-2-Clause */
/* What a device says of itself in NodeInfo, which may be anything. */
#ifndef IBTENANT_PLUGIN_GUARD_NODE_INFO_H
#define IBTENANT_PLUGIN_GUARD_NODE_INFO_H

#include "plugin/core/opensm.h"

/* NULL if it is credible for a device at the far end of a cable, else static text: why not. */
const char *node_info_fault(const ib_node_info_t *info);

#endif
