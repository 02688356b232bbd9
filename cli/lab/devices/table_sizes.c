/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Real sizes for ibsim's PKey tables. This is the one part of the library that acts inside ibsim.
 *
 * ibsim has no option for the sizes. It reads them from each node's own NodeInfo and SwitchInfo,
 * through libibmad, before it allocates a table and before each use. We correct the attribute as it
 * is read. So ibsim holds the whole of every table, and shows it to programs without our library.
 */
#include <stdlib.h>

#include "cli/lab/devices/devices.h"

/* From libibmad's binary interface. Nothing else that we install needs its headers. */
enum {
	IB_NODE_PARTITION_CAP_F = 82,
	IB_SW_PARTITION_ENFORCE_CAP_F = 99
};

EXPORT uint32_t mad_get_field(void *buf, int base_offs, int field);

/* 0 in any program but ibsim. */
static uint16_t hca_pkeys, switch_pkeys;

static uint16_t size_in(const char *variable)
{
	const char *text = getenv(variable);

	return text ? (uint16_t)strtoul(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void read_sizes(void)
{
	hca_pkeys = size_in(LAB_HCA_PKEYS_VARIABLE);
	switch_pkeys = size_in(LAB_SWITCH_PKEYS_VARIABLE);
}

uint32_t mad_get_field(void *buf, int base_offs, int field)
{
	uint8_t *attribute = (uint8_t *)buf + base_offs;

	if (switch_pkeys && field == IB_SW_PARTITION_ENFORCE_CAP_F)
		put_be16(attribute + SWITCH_KEY_CAPACITY, switch_pkeys);
	/* A switch's port 0 has its real 8 already. */
	if (hca_pkeys && field == IB_NODE_PARTITION_CAP_F &&
	    attribute[NODE_TYPE] != NODE_TYPE_SWITCH)
		put_be16(attribute + NODE_KEY_CAPACITY, hca_pkeys);
	return NEXT(mad_get_field)(buf, base_offs, field);
}
