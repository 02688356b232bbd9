/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The fields that we use of each attribute, in host byte order. The decoders take an SMP's data.
 * A device may say anything, and tenants own some of the devices.
 */
#ifndef IBTENANT_MAD_ATTRIBUTES_H
#define IBTENANT_MAD_ATTRIBUTES_H

#include "lib/ib/fabric.h"
#include "mad/smp.h"

#define MAX_PORT_NUMBER 254

struct node_info {
	uint64_t guid;
	uint64_t port_guid;
	uint64_t system_guid;
	uint32_t vendor_id;
	uint16_t device_id;
	uint16_t pkey_capacity;
	enum node_type type; /* an unknown type counts as an HCA */
	uint8_t port_count;
	uint8_t local_port; /* by which the packet came in */
};

struct node_info node_info_decode(const uint8_t *data);
/* Whether it can have the port that it claims to be asked on. Port 0 passes, but has no cable. */
bool node_info_has_local_port(const struct node_info *info);
/* NULL if it is credible for a device at the far end of a cable, else static text: why not. */
const char *node_info_fault(const struct node_info *info);

/* Partition enforcement, as PortInfo has it. */
#define ENFORCE_INBOUND 0x08
#define ENFORCE_OUTBOUND 0x04
#define ENFORCE_BOTH (ENFORCE_INBOUND | ENFORCE_OUTBOUND)

struct switch_info {
	uint16_t lft_top;
	uint16_t pkey_capacity; /* of each port but port 0 */
	uint8_t enforceable;
};

struct switch_info switch_info_decode(const uint8_t *data);

/* In PortInfo's modifier. Without it, a port need not show a speed above QDR. */
#define KNOWS_EXTENDED_SPEEDS (UINT32_C(1) << 31)
#define CAPABILITY_IS_SM 0x0002
#define PHYSICAL_DISABLED 3
#define PHYSICAL_LINK_UP 5

enum {
	PORT_STATE_DOWN = 1,
	PORT_STATE_INIT,
	PORT_STATE_ARMED,
	PORT_STATE_ACTIVE,
};

/* Of a port that is Down, only the two states are defined. */
struct port_info {
	uint64_t m_key;
	uint16_t m_key_lease;
	uint8_t m_key_protection;
	uint16_t lid;
	uint16_t master_lid;
	uint8_t lmc;
	bool is_sm;
	uint8_t state;
	uint8_t physical_state;
	uint8_t width;       /* in physical lanes; 0 if not known */
	uint16_t mtu;        /* the largest, in bytes; 0 if not known */
	uint16_t active_mtu; /* NeighborMTU, likewise */
	uint8_t vl_cap;      /* this and the next are codes for vl_count() */
	uint8_t operational_vls;
	uint8_t vlarb_low_entries;
	uint8_t vlarb_high_entries;
	uint8_t enforced;
};

struct port_info port_info_decode(const uint8_t *data);
/* The data VLs that a code stands for; 0 for a code that is not defined. */
uint8_t vl_count(unsigned int code);

/* These turn a packet that holds a PortInfo into a Set, which changes the one thing alone. */
void port_info_set_enforcing(struct smp *packet, uint8_t directions);
void port_info_set_disabled(struct smp *packet);
void port_info_set_reregister(struct smp *packet);

struct sm_info {
	uint64_t sm_key;
	uint8_t priority;
	bool is_master;
};

struct sm_info sm_info_decode(const uint8_t *data);

/* An HCA has one SL2VL table for each port, and takes 0 for both numbers. */
static inline uint32_t sl2vl_modifier(unsigned int in_port, unsigned int out_port)
{
	return in_port << 8 | out_port;
}

static inline uint8_t sl2vl_lane(const uint8_t *data, unsigned int sl)
{
	return data[sl / 2] >> (sl % 2 ? 0 : 4) & 0xf;
}

/* The first block of each VLArb table. A table of more than one block's entries has a second. */
#define VLARB_LOW 1U
#define VLARB_HIGH 3U
#define VLARB_BLOCK_ENTRIES 32

struct vlarb_entry {
	uint8_t lane;
	uint8_t weight;
};

/* An HCA takes 0 for the port. */
static inline uint32_t vlarb_modifier(unsigned int block, unsigned int port)
{
	return block << 16 | port;
}

/* `blocks` are the replies for one table, in order. */
static inline struct vlarb_entry vlarb_entry(const struct smp *blocks, size_t index)
{
	const uint8_t *entry =
		&blocks[index / VLARB_BLOCK_ENTRIES].data[index % VLARB_BLOCK_ENTRIES * 2];

	return (struct vlarb_entry){ entry[0] & 0xf, entry[1] };
}

/* `entries` is the table's length. It gives the weight of `lane`, or of all data VLs for VL15. */
unsigned int vlarb_weight(const struct smp *blocks, size_t entries, unsigned int lane);

static inline uint32_t vlarb_blocks(size_t entries)
{
	return entries > VLARB_BLOCK_ENTRIES ? 2 : 1;
}

#endif
