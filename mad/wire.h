/* SPDX-License-Identifier: BSD-2-Clause */
/* Numbers in network byte order, at any alignment. */
#ifndef IBTENANT_MAD_WIRE_H
#define IBTENANT_MAD_WIRE_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t wire_get(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}

static inline void wire_put(uint8_t *bytes, size_t size, uint64_t value)
{
	for (size_t i = size; i > 0; i--, value >>= 8)
		bytes[i - 1] = (uint8_t)value;
}

#endif
