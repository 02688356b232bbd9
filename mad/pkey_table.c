/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads a whole PKey table. */
#include "mad/pkey_table.h"

void pkey_table_ask(struct smps *packets, const struct smp_target *target, uint8_t switch_port,
		    size_t capacity)
{
	for (size_t block = 0; block < pkey_table_blocks(capacity); block++)
		array_add(packets, pkey_block_get(target, switch_port, block));
}

int pkey_table_take(const struct smp *blocks, size_t capacity, uint16_t *keys)
{
	for (size_t i = 0; i < capacity; i++) {
		const struct smp *block = &blocks[i / PKEY_BLOCK_SIZE];

		if (block->error)
			return block->error;
		keys[i] = pkey_block_entry(block->data, i % PKEY_BLOCK_SIZE);
	}
	return 0;
}
