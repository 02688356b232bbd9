/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls each feature's hook of the same name, in the order of the table in features.c. */
#ifndef IBTENANT_ENGINE_CORE_FEATURES_H
#define IBTENANT_ENGINE_CORE_FEATURES_H

#include "engine/core/feature.h"

int features_create(struct plugin *plugin);
void features_destroy(struct plugin *plugin);

void features_discovered(struct plugin *plugin);
void features_prepare(struct plugin *plugin, const struct change *change);
bool features_tighten(struct plugin *plugin, const struct change *change);
bool features_loosen(struct plugin *plugin, const struct change *change);
void features_routed(struct plugin *plugin);
void features_subnet_up(struct plugin *plugin);
void features_tick(struct plugin *plugin, int64_t now);
bool features_unfinished(struct plugin *plugin, uint64_t generation, struct diags *diags);
void features_status(struct plugin *plugin, json_t *status);
void features_observe(struct plugin *plugin, osm_epi_event_id_t event, void *data);

#endif
