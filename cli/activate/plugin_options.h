/* SPDX-License-Identifier: BSD-2-Clause */
/* The plugin's lines in opensm.conf. */
#ifndef IBTENANT_CLI_ACTIVATE_PLUGIN_OPTIONS_H
#define IBTENANT_CLI_ACTIVATE_PLUGIN_OPTIONS_H

#include "cli/activate/activation.h"

/* Chooses the two folders, and names them and the plugin in opensm.conf. */
bool plugin_options_settle(struct activation *self);
/* Whether another OpenSM's options have the plugin use our state folder. */
bool plugin_options_share_state(struct activation *self, struct conf *other);

#endif
