/* SPDX-License-Identifier: BSD-2-Clause */
/* Where each field lies, from chapter 14 of the InfiniBand specification. */
#include "mad/attributes.h"

#include "mad/pkey_table.h"
#include "mad/wire.h"

/* The bytes of PortInfo that we write. */
enum {
	AT_STATE = 32,
	AT_PHYSICAL_STATE = 33,
	AT_ENFORCEMENT = 43,
	AT_REREGISTER = 51,
};

#define CLIENT_REREGISTER 0x80
#define CAN_ENFORCE_INBOUND 0x80
#define CAN_ENFORCE_OUTBOUND 0x40
#define SM_STATE_MASTER 3
#define VL15 15

struct node_info node_info_decode(const uint8_t *data)
{
	uint8_t type = data[2];

	return (struct node_info){
		.type = type == NODE_SWITCH || type == NODE_ROUTER ? (enum node_type)type : NODE_CA,
		.port_count = data[3],
		.system_guid = wire_get(data + 4, 8),
		.guid = wire_get(data + 12, 8),
		.port_guid = wire_get(data + 20, 8),
		.pkey_capacity = (uint16_t)wire_get(data + 28, 2),
		.device_id = (uint16_t)wire_get(data + 30, 2),
		.local_port = data[36],
		.vendor_id = (uint32_t)wire_get(data + 37, 3),
	};
}

bool node_info_has_local_port(const struct node_info *info)
{
	return info->local_port <= info->port_count && info->port_count <= MAX_PORT_NUMBER;
}

const char *node_info_fault(const struct node_info *info)
{
	if (!info->local_port || !node_info_has_local_port(info))
		return "claims a port number that it cannot have";
	if (info->pkey_capacity > MAX_TABLE_KEYS)
		return "claims a key table far larger than any real one";
	return NULL;
}

struct switch_info switch_info_decode(const uint8_t *data)
{
	return (struct switch_info){
		.lft_top = (uint16_t)wire_get(data + 6, 2),
		.pkey_capacity = (uint16_t)wire_get(data + 14, 2),
		.enforceable = (data[16] & CAN_ENFORCE_INBOUND ? ENFORCE_INBOUND : 0) |
			       (data[16] & CAN_ENFORCE_OUTBOUND ? ENFORCE_OUTBOUND : 0),
	};
}

static uint16_t mtu_bytes(unsigned int code)
{
	return code >= 1 && code <= 5 ? 128U << code : 0;
}

struct port_info port_info_decode(const uint8_t *data)
{
	static const uint8_t widths[] = { [1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2 };
	uint8_t width = data[31];

	return (struct port_info){
		.m_key = wire_get(data, 8),
		.lid = (uint16_t)wire_get(data + 16, 2),
		.master_lid = (uint16_t)wire_get(data + 18, 2),
		.is_sm = wire_get(data + 20, 4) & CAPABILITY_IS_SM,
		.m_key_lease = (uint16_t)wire_get(data + 26, 2),
		.width = width < ARRAY_SIZE(widths) ? widths[width] : 0,
		.state = data[AT_STATE] & 0xf,
		.physical_state = data[AT_PHYSICAL_STATE] >> 4,
		.m_key_protection = data[34] >> 6,
		.lmc = data[34] & 0x7,
		.vl_cap = data[37] >> 4,
		.vlarb_high_entries = data[39],
		.vlarb_low_entries = data[40],
		.mtu = mtu_bytes(data[41] & 0xf),
		.active_mtu = mtu_bytes(data[36] >> 4),
		.operational_vls = data[AT_ENFORCEMENT] >> 4,
		.enforced = data[AT_ENFORCEMENT] & ENFORCE_BOTH,
	};
}

uint8_t vl_count(unsigned int code)
{
	static const uint8_t counts[] = { 0, 1, 2, 4, 8, 15 };

	return code < ARRAY_SIZE(counts) ? counts[code] : 0;
}

/* In a Set, a state of 0 leaves that state as it is. */
static void begin_set(struct smp *packet)
{
	packet->method = SMP_SET;
	packet->data[AT_STATE] &= 0xf0;
	packet->data[AT_PHYSICAL_STATE] = 0;
}

void port_info_set_enforcing(struct smp *packet, uint8_t directions)
{
	begin_set(packet);
	packet->data[AT_ENFORCEMENT] |= directions;
}

void port_info_set_disabled(struct smp *packet)
{
	begin_set(packet);
	packet->data[AT_PHYSICAL_STATE] = PHYSICAL_DISABLED << 4;
}

void port_info_set_reregister(struct smp *packet)
{
	begin_set(packet);
	packet->data[AT_REREGISTER] |= CLIENT_REREGISTER;
}

struct sm_info sm_info_decode(const uint8_t *data)
{
	return (struct sm_info){
		.sm_key = wire_get(data + 8, 8),
		.priority = data[20] >> 4,
		.is_master = (data[20] & 0xf) == SM_STATE_MASTER,
	};
}

unsigned int vlarb_weight(const struct smp *blocks, size_t entries, unsigned int lane)
{
	unsigned int weight = 0;

	for (size_t i = 0; i < entries && i < (size_t)2 * VLARB_BLOCK_ENTRIES; i++) {
		struct vlarb_entry entry = vlarb_entry(blocks, i);

		if (entry.lane != VL15 && (lane == VL15 || entry.lane == lane))
			weight += entry.weight;
	}
	return weight;
}
