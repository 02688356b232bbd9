/* SPDX-License-Identifier: BSD-2-Clause */
/* The partition file that OpenSM reads at each heavy sweep. It says exactly what is authorised. */
#ifndef IBTENANT_PLUGIN_PARTITIONS_FILE_H
#define IBTENANT_PLUGIN_PARTITIONS_FILE_H

#include "plugin/core/plugin.h"

/* Points OpenSM at a file that opens nothing. Returns 0, or -errno with OpenSM unchanged. */
int partition_file_create(struct plugin *plugin);
void partition_file_destroy(struct plugin *plugin);

/* Call last before OpenSM's PKey manager runs. On any failure OpenSM gets the closed file. */
void partition_file_offer(struct plugin *plugin);
/* Call once the PKey manager has run. */
void partition_file_offered(struct plugin *plugin);

#endif
