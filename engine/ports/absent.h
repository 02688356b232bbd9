/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the audit log says of ports that are not on the fabric. A change to such a port is recorded
 * when it is decided, as only then is it known who asked for it. Needs the plugin's lock.
 */
#ifndef IBTENANT_ENGINE_PORTS_ABSENT_H
#define IBTENANT_ENGINE_PORTS_ABSENT_H

#include "plugin/core/plugin.h"

int absent_create(struct plugin *plugin);
void absent_destroy(struct plugin *plugin);

/* Call before a new policy replaces plugin->decisions. */
void absent_note_change(struct plugin *plugin);
/* In each round: a decision for each absent port whose tenant or keys the round changes. */
void absent_record_changes(struct plugin *plugin, const struct origin *origin);

/* Remembers the tenant of a port that leaves the fabric. `tenant` may be NULL. */
void absent_note_departure(struct plugin *plugin, uint64_t guid, const char *tenant);
/* That tenant, or NULL if it is not known. Valid until the port is forgotten. */
const char *absent_last_tenant(const struct plugin *plugin, uint64_t guid);
void absent_forget_port(struct plugin *plugin, uint64_t guid);
/* After a lapse, as another manager may have seen the ports since. */
void absent_forget_all(struct plugin *plugin);

#endif
