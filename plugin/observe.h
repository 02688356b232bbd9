/* SPDX-License-Identifier: BSD-2-Clause */
/* The events that come on OpenSM's other threads, and under its locks. */
#ifndef IBTENANT_PLUGIN_OBSERVE_H
#define IBTENANT_PLUGIN_OBSERVE_H

#include "engine/core/core.h"
#include "plugin/core/opensm.h"

/* It takes neither the engine's lock nor OpenSM's. */
void observe(struct engine *engine, osm_epi_event_id_t event, const void *data);

#endif
