/* SPDX-License-Identifier: BSD-2-Clause */
/* A directed-route subnet management packet (SMP): the request, and then its reply. */
#ifndef IBTENANT_MAD_SMP_H
#define IBTENANT_MAD_SMP_H

#include <errno.h>
#include <stdbool.h>

#include "lib/base/array.h"
#include "mad/target.h"

#define SMP_DATA_SIZE 64

enum smp_method {
	SMP_GET = 0x01,
	SMP_SET = 0x02,
};

enum smp_attribute {
	SMP_NODE_DESCRIPTION = 0x10,
	SMP_NODE_INFO = 0x11,
	SMP_SWITCH_INFO = 0x12,
	SMP_PORT_INFO = 0x15,
	SMP_PKEY_TABLE = 0x16,
	SMP_SL2VL = 0x17,
	SMP_VLARB = 0x18,
	SMP_LFT = 0x19,
	SMP_SM_INFO = 0x20,
};

/* Make one with smp_get(), so that it counts as failed until it has been answered. */
struct smp {
	const struct smp_target *target;
	const struct fabric_port *port; /* the caller's note of what it asks about; may be NULL */
	uint8_t data[SMP_DATA_SIZE];    /* as on the wire; only a good reply replaces it */
	uint32_t modifier;
	int error; /* 0, -ETIMEDOUT, -EBUSY, -EPROTO if the device refused, or -EIO if not sent */
	uint16_t attribute;
	uint8_t method;
	bool due; /* smp_run()'s own: it is yet to be sent */
};

struct smps ARRAY_OF(struct smp);

static inline struct smp smp_get(const struct smp_target *target, enum smp_attribute attribute,
				 uint32_t modifier)
{
	return (struct smp){ .target = target,
			     .modifier = modifier,
			     .error = -EIO,
			     .attribute = attribute,
			     .method = SMP_GET };
}

#endif
