/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads and writes links' PKey tables on the devices. A link that is `cut_off` gets no packet. */
#ifndef IBTENANT_MAD_LINK_TABLES_H
#define IBTENANT_MAD_LINK_TABLES_H

#include "mad/link_access.h"

/* Copies a block, as it is on the wire, into `actual`. */
void table_take_block(struct table *table, size_t block, const uint8_t *data);

/* Reads both tables whole. */
void links_read(const struct link_access *access, struct link_tables *const *links, size_t count);
/*
 * Writes the blocks that differ and reads them back, with a few tries. It also reads each table
 * that is not fresh.
 */
void links_program(const struct link_access *access, struct link_tables *const *links,
		   size_t count);

#endif
