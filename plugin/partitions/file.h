/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The two partition files. OpenSM reads one from memory at each heavy sweep, which says exactly
 * what is authorised. The other, in the state folder, is the safety net for an OpenSM that starts
 * without the plugin. All but partition_file_create() need the plugin's lock.
 */
#ifndef IBTENANT_PLUGIN_PARTITIONS_FILE_H
#define IBTENANT_PLUGIN_PARTITIONS_FILE_H

#include "plugin/core/plugin.h"

/* Points OpenSM at a file that opens nothing. Returns 0, or -errno with OpenSM unchanged. */
int partition_file_create(struct plugin *plugin);
void partition_file_destroy(struct plugin *plugin);

/* Call after each round, and whenever the policy in force changes without one. */
void partition_file_note_round(struct plugin *plugin, bool ports_changed);
/* Call when what the ports were authorised to have no longer counts. */
void partition_file_withdraw(struct plugin *plugin);
/* Call last before OpenSM's PKey manager runs. On any failure OpenSM gets the closed file. */
void partition_file_offer(struct plugin *plugin);
/* Call once the PKey manager has run. */
void partition_file_offered(struct plugin *plugin);

/* For a change that no round's decisions show. */
void safety_net_outdate(struct plugin *plugin);
/* Renders the safety net, for persist.c to write, if it has changed or `regardless`. Says if so. */
bool safety_net_render(struct plugin *plugin, bool regardless, struct buf *out);

#endif
