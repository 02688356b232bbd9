/* SPDX-License-Identifier: BSD-2-Clause */
/* What a back end tells of a link's rate and errors. */
#ifndef IBTENANT_ENGINE_CORE_LINK_HEALTH_H
#define IBTENANT_ENGINE_CORE_LINK_HEALTH_H

#include "lib/base/array.h"
#include "lib/ib/link_rate.h"
#include "mad/port_counters.h"

struct counter_query {
	/* The engine's note of the link: a switch port, and 0 for that end or 1 for the other. */
	uint64_t switch_guid;
	uint8_t switch_port;
	uint8_t end;

	uint64_t port_guid; /* of the endport to ask, which on a switch is port 0 */
	uint8_t port;
	uint8_t reset; /* a bit for each counter that is to be set to 0 first */

	bool answered;
	uint16_t values[ERROR_COUNTERS];
};

struct counter_queries ARRAY_OF(struct counter_query);

#endif
