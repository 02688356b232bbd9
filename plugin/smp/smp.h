/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Directed-route management packets, on an agent of our own beside OpenSM's. They never enter
 * OpenSM's queues, so its sweeper does not wait for them and its cache does not see their replies.
 */
#ifndef IBTENANT_PLUGIN_SMP_SMP_H
#define IBTENANT_PLUGIN_SMP_SMP_H

#include <stdbool.h>
#include <string.h>

#include "mad/target.h"
#include "plugin/core/opensm.h"

struct smp {
	const struct smp_target *target;
	uint8_t method;       /* IB_MAD_METHOD_GET or IB_MAD_METHOD_SET */
	ib_net16_t attribute; /* IB_MAD_ATTR_... */
	uint32_t modifier;
	uint8_t data[IB_SMP_DATA_SIZE] __attribute__((aligned(8))); /* sent, then the reply */
	bool ok;

	/* smp_run()'s own. */
	bool due;  /* it is yet to be sent */
	bool busy; /* its device asked for another try */
};

static inline struct smp smp_get(const struct smp_target *target, ib_net16_t attribute,
				 uint32_t modifier)
{
	return (struct smp){ .target = target,
			     .method = IB_MAD_METHOD_GET,
			     .attribute = attribute,
			     .modifier = modifier };
}

static inline struct smp smp_get_node_info(const struct smp_target *target)
{
	return smp_get(target, IB_MAD_ATTR_NODE_INFO, 0);
}

static inline const ib_port_info_t *smp_port_info(const struct smp *reply)
{
	return (const ib_port_info_t *)(const void *)reply->data;
}

static inline ib_node_info_t smp_node_info(const struct smp *reply)
{
	ib_node_info_t info;

	memcpy(&info, reply->data, sizeof(info));
	return info;
}

struct smp_channel;

/* Call before OpenSM binds its own agent, as a plugin's create() does. NULL on failure. */
struct smp_channel *smp_open(osm_opensm_t *osm);
void smp_close(struct smp_channel *channel);

/* The target for any port: a switch's ports share its port 0's. Needs OpenSM's lock. */
struct smp_target smp_target_of(const osm_opensm_t *osm, osm_physp_t *port);

/*
 * Sends the packets a few at a time, each device's in order, and waits for them all. Returns how
 * many failed. One caller at a time: hold the engine's lock, and not OpenSM's. A NULL channel fails
 * them all.
 */
size_t smp_run(struct smp_channel *channel, struct smp *packets, size_t count);
uint64_t smp_packets_sent(const struct smp_channel *channel);

#endif
