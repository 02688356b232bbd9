/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads and changes switch ports' PortInfo. A link that is `cut_off` gets no packet. */
#ifndef IBTENANT_MAD_PORT_INFO_H
#define IBTENANT_MAD_PORT_INFO_H

#include "mad/link_access.h"

/* Refreshes `enforced` where the switch advertises enforcement and the link is up. */
void links_read_enforcement(const struct link_access *access, struct link_tables *const *links,
			    size_t count);
/* Turns on what is advertised and off, and reads it back. */
void links_enforce(const struct link_access *access, struct link_tables *const *links,
		   size_t count);

/* Switches a port of a switch off, until someone enables it. Returns whether the switch took it. */
bool disable_switch_port(struct smp_channel *channel, const struct smp_target *target,
			 uint8_t number);

#endif
