/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * libibtenant-lab.so makes ibsim's devices behave more like real ones. The lab preloads it into
 * every program on its fabric, where it sits between the program and libibumad:
 *
 *   program -> umad.c -> libibumad -> libumad2sim.so -> ibsim (table_sizes.c)
 *
 * ibsim still routes and answers every SMP, and holds every table. The library works out which port
 * an SMP is for, refuses it if the M_Key is wrong, and adds to the reply what ibsim forgets.
 * It runs inside OpenSM, so it never exits. Where it does not know the port, it changes nothing.
 */
#ifndef IBTENANT_CLI_LAB_DEVICES_DEVICES_H
#define IBTENANT_CLI_LAB_DEVICES_DEVICES_H

#include <dlfcn.h>
#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>

#include "cli/lab/devices/ports.h"

#define EXPORT __attribute__((visibility("default")))
/* The function that ours stands in front of. */
#define NEXT(function)                                                        \
	({                                                                    \
		static __typeof__(&(function)) next;                          \
		if (!next)                                                    \
			next = (__typeof__(next))dlsym(RTLD_NEXT, #function); \
		next;                                                         \
	})

/* Byte offsets in NodeInfo, SwitchInfo and PortInfo. */
enum {
	NODE_TYPE = 2,
	NODE_GUID = 12,
	NODE_KEY_CAPACITY = 28,
	NODE_LOCAL_PORT = 36,

	SWITCH_KEY_CAPACITY = 14,
	SWITCH_CAPABILITIES = 16,

	PORT_M_KEY = 0,
	PORT_LID = 16,
	PORT_LEASE = 26,
	PORT_WIDTH_ENABLED = 29,
	PORT_WIDTH_SUPPORTED = 30,
	PORT_WIDTH_ACTIVE = 31,
	PORT_SPEED_SUPPORTED_AND_STATE = 32,
	PORT_PHYSICAL_STATE = 33,
	PORT_PROTECTION_AND_LMC = 34,
	PORT_SPEED_ACTIVE_AND_ENABLED = 35,
	PORT_ENFORCEMENT = 43,
	PORT_M_KEY_VIOLATIONS = 44,
	PORT_EXTENDED_ACTIVE_AND_SUPPORTED = 62,
	PORT_EXTENDED_ENABLED = 63,
};

#define NODE_TYPE_SWITCH 2
#define SWITCH_CAN_ENFORCE 0xc0
#define PORT_ENFORCES 0x0c

struct smp_packet {
	ib_user_mad_t header;
	struct umad_smp smp;
};

static inline bool is_smp(const struct umad_smp *smp)
{
	return smp->mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED ||
	       smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

static inline bool smp_succeeded(const struct smp_packet *reply)
{
	return !reply->header.status && !(be16toh(reply->smp.status) & ~UMAD_SMP_DIRECTION);
}

/* The upper half of a transaction id belongs to the layers below. */
static inline uint32_t smp_transaction(const struct umad_smp *smp)
{
	return (uint32_t)be64toh(smp->tid);
}

static inline void put_be16(uint8_t *at, uint16_t value)
{
	at[0] = (uint8_t)(value >> 8);
	at[1] = (uint8_t)value;
}

/* routes.c: which port an SMP is for. Each function takes a request or its reply. */

/* Maps the lab's file at the first call. NULL outside a lab. */
struct lab_ports *routes_ports(void);
/* The port that guards the device with its M_Key: an HCA's own, or a switch's port 0. Or NULL. */
struct lab_port *routes_endport(const struct smp_packet *packet);
/* The port that the attribute is about, or NULL. A library preloaded before ours may ask too. */
EXPORT struct lab_port *ibtenant_lab_target(const struct smp_packet *packet);
void routes_learn_cable(const struct smp_packet *node_info);
void routes_learn_lids(const struct lab_port *endport, const uint8_t *port_info);

/* m_key.c: M_Keys, their protection levels and leases. */

/* A library preloaded before ours may change these, for its own program. */
struct lab_m_key_checks {
	bool off;
	int32_t seconds_ahead; /* of the clock that leases run by */
};

extern EXPORT struct lab_m_key_checks ibtenant_lab_m_key_checks;

/* Whether the device acts on a request. `m_key` is in network order. */
bool m_key_admits(struct lab_port *endport, uint8_t method, uint64_t m_key);
void m_key_set(struct lab_port *endport, const uint8_t *port_info);
void m_key_show(const struct lab_port *endport, uint8_t method, uint64_t m_key, uint8_t *port_info);

/* links.c: a link's enforcement bits, state, width, speed and lanes. */

/* May rewrite the request, so that ibsim does what a real port would. */
void link_set(struct lab_port *port, uint8_t *port_info);
void link_show(struct lab_ports *ports, struct lab_port *port, uint8_t *port_info);
void link_show_lanes(const struct lab_port *port, uint8_t *sl2vl);

/* timeouts.c: the kernel's retries and timeouts, between subnet managers. */

/* Starts the clock on a request that another subnet manager must answer, and ignores the rest. */
void timeouts_start(int port, int agent, const struct smp_packet *request, int timeout,
		    int retries);
void timeouts_cancel(const struct umad_smp *reply);
/* Sends overdue requests again. For one that is out of tries, fills `out` and returns its agent. */
int timeouts_expire(struct smp_packet *out);

#endif
