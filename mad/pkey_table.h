/* SPDX-License-Identifier: BSD-2-Clause */
/* A PKey table on the wire, where it is cut into blocks. `capacity` is in entries. */
#ifndef IBTENANT_MAD_PKEY_TABLE_H
#define IBTENANT_MAD_PKEY_TABLE_H

#include "lib/ib/pkey.h"
#include "mad/smp.h"
#include "mad/wire.h"

/* A device states the size of its own table. Real ones hold 128 keys at most. */
#define MAX_TABLE_KEYS 4096

static inline size_t pkey_table_blocks(size_t capacity)
{
	return (capacity + PKEY_BLOCK_SIZE - 1) / PKEY_BLOCK_SIZE;
}

/* `switch_port` is 0 for an endport's own table. */
static inline struct smp pkey_block_get(const struct smp_target *target, uint8_t switch_port,
					size_t block)
{
	return smp_get(target, SMP_PKEY_TABLE, (uint32_t)switch_port << 16 | (uint32_t)block);
}

static inline uint16_t pkey_block_number(const struct smp *packet)
{
	return (uint16_t)packet->modifier;
}

static inline uint16_t pkey_block_entry(const uint8_t *data, size_t index)
{
	return (uint16_t)wire_get(data + 2 * index, 2);
}

/* Adds a Get for each block. */
void pkey_table_ask(struct smps *packets, const struct smp_target *target, uint8_t switch_port,
		    size_t capacity);
/* Fills `keys` from the replies to those Gets. Returns 0, or the error of the first that failed. */
int pkey_table_take(const struct smp *blocks, size_t capacity, uint16_t *keys);

#endif
