/* SPDX-License-Identifier: BSD-2-Clause */
/* What opensm.conf means for isolation. */
#ifndef IBTENANT_PLUGIN_POSTURE_CONF_H
#define IBTENANT_PLUGIN_POSTURE_CONF_H

#include "plugin/core/plugin.h"

/* Call on OpenSM's thread, at the start and in each sweep, as SIGHUP has it read the file again. */
void opensm_conf_review(struct plugin *plugin);
/* Whether an sm_key or sa_key is missing or as OpenSM ships it. */
bool opensm_key_is_default(ib_net64_t key);

#endif
