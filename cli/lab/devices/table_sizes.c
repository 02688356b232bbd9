/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Real sizes for ibsim's PKey tables. This is the one part of the library that acts inside ibsim.
 *
 * ibsim has no option for the sizes. It reads them from each node's own NodeInfo and SwitchInfo,
 * through libibmad, before it allocates a table and before each use. We correct the attribute as it
 * is read. So ibsim holds the whole of every table, and shows it to programs without our library.
 */
#include <errno.h>
#include <string.h>

#include "cli/lab/devices/devices.h"

#define HCA_PKEYS 128
#define SWITCH_PORT_PKEYS 32
#define PORT_0_PKEYS 8

/* From libibmad's binary interface. Nothing else that we install needs its headers. */
enum {
	IB_NODE_PARTITION_CAP_F = 82,
	IB_SW_PARTITION_ENFORCE_CAP_F = 99
};

EXPORT uint32_t mad_get_field(void *buf, int base_offs, int field);

uint32_t mad_get_field(void *buf, int base_offs, int field)
{
	uint8_t *attribute = (uint8_t *)buf + base_offs;

	if ((field != IB_NODE_PARTITION_CAP_F && field != IB_SW_PARTITION_ENFORCE_CAP_F) ||
	    strcmp(program_invocation_short_name, "ibsim") != 0)
		return NEXT(mad_get_field)(buf, base_offs, field);
	if (field == IB_SW_PARTITION_ENFORCE_CAP_F)
		put_be16(attribute + SWITCH_KEY_CAPACITY, SWITCH_PORT_PKEYS);
	else
		put_be16(attribute + NODE_KEY_CAPACITY,
			 attribute[NODE_TYPE] == NODE_TYPE_SWITCH ? PORT_0_PKEYS : HCA_PKEYS);
	return NEXT(mad_get_field)(buf, base_offs, field);
}
