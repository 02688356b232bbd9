/* SPDX-License-Identifier: BSD-2-Clause */
/* The members of PortCounters that we read, from chapter 16 of the InfiniBand specification. */
#ifndef IBTENANT_MAD_PORT_COUNTERS_H
#define IBTENANT_MAD_PORT_COUNTERS_H

#include <stdint.h>

enum port_counter {
	SYMBOL_ERRORS,
	LINK_RECOVERIES,
	LINK_DOWNS,
	RECEIVE_ERRORS,
	INTEGRITY_ERRORS,
	BUFFER_OVERRUNS,
	/* Those above point to a bad cable, connector or transceiver. */
	ERROR_COUNTERS,
	TRANSMIT_DISCARDS = ERROR_COUNTERS,
	PORT_COUNTERS
};

struct counter_field {
	const char *name;  /* as perfquery prints it */
	const char *words; /* for a message */
	uint8_t first_bit;
	uint8_t bits;
	uint16_t select; /* its bit of CounterSelect, by which a Set clears it */
};

extern const struct counter_field counter_fields[PORT_COUNTERS];

/* The value at which it stops counting. */
static inline uint16_t port_counter_limit(enum port_counter counter)
{
	return (uint16_t)((1U << counter_fields[counter].bits) - 1);
}

/* `data` is the attribute, as on the wire. */
uint16_t port_counter_get(const uint8_t *data, enum port_counter counter);

#endif
