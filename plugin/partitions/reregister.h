/* SPDX-License-Identifier: BSD-2-Clause */
/* Client reregistration. */
#ifndef IBTENANT_PLUGIN_PARTITIONS_REREGISTER_H
#define IBTENANT_PLUGIN_PARTITIONS_REREGISTER_H

#include "plugin/core/plugin.h"

/*
 * Asks these ports' hosts to join their multicast groups again, where they support that. Call it
 * without OpenSM's lock.
 */
void request_reregistration(struct plugin *plugin, const uint64_t *guids, size_t count);

#endif
