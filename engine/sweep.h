/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows OpenSM's sweeps and its role. Needs the plugin's lock. */
#ifndef IBTENANT_ENGINE_SWEEP_H
#define IBTENANT_ENGINE_SWEEP_H

#include "plugin/core/plugin.h"

int sweep_create(struct plugin *plugin);
void sweep_destroy(struct plugin *plugin);

/* For the events of OpenSM's sweeper thread. */
void sweep_handle(struct plugin *plugin, osm_epi_event_id_t event);

/* Notices what raises no event: a sweep that ended early, and a change of role. */
void sweep_tick(struct plugin *plugin, int64_t now);

#endif
