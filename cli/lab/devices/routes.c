/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which port an SMP is for. Every NodeInfo that a program receives shows the last cable of its
 * route, and every PortInfo a LID. So once a subnet manager has swept the fabric, any route from
 * any host can be followed, and its next sweep corrects the cables that have moved.
 */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/lab/devices/devices.h"

#define FIRST_MULTICAST_LID 0xc000
#define LMC_MASK 0x07

static struct lab_ports *ports;
static struct lab_port *own_port;
/* Kept apart from own_port->peer, which an HCA with a copy of our GUID would overwrite. */
static struct lab_port *own_peer;

static struct lab_port *port_of(uint64_t node, uint8_t number, bool on_switch)
{
	struct lab_port *port = lab_port_find(ports, node, number);

	if (port && port->on_switch != on_switch)
		port->on_switch = on_switch;
	return port;
}

static void attach(void)
{
	const char *path = getenv(LAB_PORTS_VARIABLE);
	umad_ca_t ca;

	if (!path)
		return;
	ports = lab_ports_map(path);
	if (!ports) {
		fprintf(stderr,
			"warning: cannot use %s: %s; this program sees switches that do not "
			"enforce, and no M_Keys\n",
			path, strerror(errno));
	} else if (!NEXT(umad_get_ca)("ibsim0", &ca)) {
		bool on_switch = ca.node_type == NODE_TYPE_SWITCH;

		/* ibsim puts a program on its node's first port. */
		own_port = port_of(be64toh(ca.node_guid), on_switch ? 0 : 1, on_switch);
		NEXT(umad_release_ca)(&ca);
	}
}

struct lab_ports *routes_ports(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, attach);
	return ports;
}

/* An HCA sends through the port that it is at. */
static struct lab_port *exit_port(struct lab_port *at, uint8_t number)
{
	return at && at->on_switch ? port_of(at->node, number, true) : at;
}

/* The port by which a directed route enters the device that is `hops` along it. */
static struct lab_port *follow(const struct umad_smp *smp, unsigned int hops)
{
	struct lab_port *at = hops < UMAD_SMP_MAX_HOPS ? own_port : NULL;

	for (unsigned int hop = 1; at && hop <= hops; hop++) {
		const struct lab_port *out = exit_port(at, smp->initial_path[hop]);

		at = hop == 1 && own_peer ? own_peer : lab_port_at(ports, out ? out->peer : 0);
	}
	return at;
}

static struct lab_port *arrival(const struct smp_packet *packet)
{
	if (!routes_ports())
		return NULL;
	if (packet->smp.mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED)
		return lab_port_at(ports, ports->by_lid[be16toh(packet->header.addr.lid)]);
	return follow(&packet->smp, packet->smp.hop_cnt);
}

struct lab_port *routes_endport(const struct smp_packet *packet)
{
	return exit_port(arrival(packet), 0);
}

static uint8_t port_in_modifier(const struct umad_smp *smp)
{
	uint32_t modifier = be32toh(smp->attr_mod);

	switch (be16toh(smp->attr_id)) {
	case UMAD_SM_ATTR_PKEY_TABLE:
		return (uint8_t)(modifier >> 16);
	case UMAD_SM_ATTR_SLVL_TABLE:
		return (uint8_t)(modifier >> 8);
	case UMAD_SM_ATTR_PORT_INFO:
	case UMAD_SM_ATTR_VL_ARB_TABLE:
		return (uint8_t)modifier;
	default:
		return 0;
	}
}

struct lab_port *ibtenant_lab_target(const struct smp_packet *packet)
{
	struct lab_port *at = arrival(packet);
	uint8_t number = port_in_modifier(&packet->smp);

	/* PortInfo is all that an HCA tells of its other ports. */
	if (at && !at->on_switch && number &&
	    be16toh(packet->smp.attr_id) == UMAD_SM_ATTR_PORT_INFO)
		return port_of(at->node, number, false);
	return exit_port(at, number);
}

void routes_learn_cable(const struct smp_packet *node_info)
{
	const struct umad_smp *smp = &node_info->smp;
	struct lab_port *near, *far;
	uint64_t guid;

	if (smp->mgmt_class != UMAD_CLASS_SUBN_DIRECTED_ROUTE || smp->hop_cnt >= UMAD_SMP_MAX_HOPS)
		return;
	memcpy(&guid, smp->data + NODE_GUID, sizeof(guid));
	far = port_of(be64toh(guid), smp->data[NODE_LOCAL_PORT],
		      smp->data[NODE_TYPE] == NODE_TYPE_SWITCH);
	if (!smp->hop_cnt) {
		own_port = far;
		return;
	}
	near = exit_port(follow(smp, smp->hop_cnt - 1U), smp->initial_path[smp->hop_cnt]);
	if (!near || !far)
		return;
	if (smp->hop_cnt == 1 && !near->on_switch)
		own_peer = far;
	near->peer = lab_port_reference(ports, far);
	far->peer = lab_port_reference(ports, near);
}

void routes_learn_lids(const struct lab_port *endport, const uint8_t *port_info)
{
	unsigned int base = port_info[PORT_LID] << 8 | port_info[PORT_LID + 1];
	unsigned int end = base + (1U << (port_info[PORT_PROTECTION_AND_LMC] & LMC_MASK));

	for (unsigned int lid = base; base && lid < end && lid < FIRST_MULTICAST_LID; lid++)
		ports->by_lid[lid] = lab_port_reference(ports, endport);
}
