/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads ports' error counters. PortCounters is no SMP: it goes by LID and with the default PKey, so
 * it needs routes, and a local port that is a full member of that key.
 */
#ifndef IBTENANT_CLI_LIVE_COUNTERS_H
#define IBTENANT_CLI_LIVE_COUNTERS_H

#include <stdbool.h>
#include <stddef.h>

#include "mad/port_counters.h"

struct port_counters {
	uint16_t lid; /* on a switch, that of port 0 */
	uint8_t number;
	bool read;
	uint16_t values[PORT_COUNTERS];
};

/* Sets `read` and `values` of each, through an open umad port. */
void counters_read(int fd, int pkey_index, struct port_counters *ports, size_t count);

#endif
