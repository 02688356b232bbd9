/* SPDX-License-Identifier: BSD-2-Clause */
/* What the plugin reads and changes in PortInfo. Call with the engine's lock and not OpenSM's. */
#ifndef IBTENANT_PLUGIN_SMP_PORT_INFO_H
#define IBTENANT_PLUGIN_SMP_PORT_INFO_H

#include "plugin/core/plugin.h"

uint8_t enforcement_advertised_in(const ib_switch_info_t *info);

static inline uint8_t enforcement_advertised(const osm_switch_t *sw)
{
	return enforcement_advertised_in(&sw->switch_info);
}

/* Refreshes `enforced` where the switch advertises enforcement and the link is up. */
void enforcement_read(struct plugin *plugin, struct link_tables *const *links, size_t count);
/* Turns on what is advertised and off, and reads it back. */
void enforcement_turn_on(struct plugin *plugin, struct link_tables *const *links, size_t count);

/* Switches a port of a switch off, until someone enables it. Returns whether the switch took it. */
bool disable_switch_port(struct plugin *plugin, const struct smp_target *target, uint8_t number);

/* Asks these ports' hosts to join their multicast groups again, where they support that. */
void request_reregistration(struct plugin *plugin, const uint64_t *guids, size_t count);

#endif
