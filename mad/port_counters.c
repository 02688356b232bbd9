/* SPDX-License-Identifier: BSD-2-Clause */
/* The layout of PortCounters. */
#include "mad/port_counters.h"

#include "mad/wire.h"

const struct counter_field counter_fields[PORT_COUNTERS] = {
	[SYMBOL_ERRORS] = { "SymbolErrorCounter", "symbol errors", 32, 16, 0x0001 },
	[LINK_RECOVERIES] = { "LinkErrorRecoveryCounter", "link error recoveries", 48, 8, 0x0002 },
	[LINK_DOWNS] = { "LinkDownedCounter", "link downs", 56, 8, 0x0004 },
	[RECEIVE_ERRORS] = { "PortRcvErrors", "receive errors", 64, 16, 0x0008 },
	[INTEGRITY_ERRORS] = { "LocalLinkIntegrityErrors", "link integrity errors", 152, 4,
			       0x0200 },
	[BUFFER_OVERRUNS] = { "ExcessiveBufferOverrunErrors", "buffer overruns", 156, 4, 0x0400 },
	[TRANSMIT_DISCARDS] = { "PortXmitDiscards", "discarded packets", 112, 16, 0x0040 },
};

uint16_t port_counter_get(const uint8_t *data, enum port_counter counter)
{
	const struct counter_field *field = &counter_fields[counter];
	uint64_t word = wire_get(data + field->first_bit / 8, 2);

	return word >> (16 - field->first_bit % 8 - field->bits) & port_counter_limit(counter);
}
