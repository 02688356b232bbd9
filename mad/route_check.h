/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Between sweeps, a remembered route may have come to lead to another switch, as when our own cable
 * was moved. Writing down it would give one tenant's keys to another's ports.
 */
#ifndef IBTENANT_MAD_ROUTE_CHECK_H
#define IBTENANT_MAD_ROUTE_CHECK_H

#include "mad/link_access.h"

/*
 * Asks each link's switch for its GUID, once a switch. A link whose switch does not answer as
 * itself becomes `cut_off`, and gets no other packet.
 */
void links_check_routes(const struct link_access *access, struct link_tables *const *links,
			size_t count);

#endif
