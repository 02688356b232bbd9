/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a back end reaches the links' devices. The hooks tell it what was learnt there, for a subnet
 * manager that keeps a copy. Each is optional, and none may send a packet.
 */
#ifndef IBTENANT_MAD_LINK_ACCESS_H
#define IBTENANT_MAD_LINK_ACCESS_H

#include "mad/channel.h"
#include "mad/link.h"

/* Whose table a packet is about. */
struct table_subject {
	uint64_t guid; /* of the link's endport */
	struct table *table;
};

struct link_access {
	struct smp_channel *channel;
	void *context;

	/* A batch of PKey blocks was read. Some of the replies may have failed. */
	void (*blocks_read)(void *context, const struct smp *replies,
			    const struct table_subject *subjects, size_t count);
	/* The edge port's enforcement is not what the link was loaded with. */
	void (*enforcement_changed)(void *context, const struct link_tables *link);
	/* Another device answered on a switch's route, so the fabric must be discovered again. */
	void (*route_moved)(void *context);
};

#endif
