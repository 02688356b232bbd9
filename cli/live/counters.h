/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads ports' error counters. PortCounters is no SMP: it goes by LID and with the default PKey, so
 * it needs routes, and a local port that is a full member of that key.
 */
#ifndef IBTENANT_CLI_LIVE_COUNTERS_H
#define IBTENANT_CLI_LIVE_COUNTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum counter {
	COUNTER_SYMBOL_ERRORS,
	COUNTER_RECOVERIES,
	COUNTER_RECEIVE_ERRORS,
	COUNTER_INTEGRITY_ERRORS,
	COUNTER_OVERRUNS,
	COUNTER_LINK_DOWNS,
	COUNTER_DISCARDS,
	COUNTER_COUNT
};

struct port_counters {
	uint16_t lid; /* on a switch, that of port 0 */
	uint8_t number;
	bool read;
	uint16_t values[COUNTER_COUNT];
};

/* As perfquery prints it. */
const char *counter_name(enum counter counter);
/* The value at which it stops counting. */
uint16_t counter_limit(enum counter counter);

/* Sets `read` and `values` of each, through an open umad port. */
void counters_read(int fd, int pkey_index, struct port_counters *ports, size_t count);

#endif
