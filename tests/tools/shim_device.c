/* SPDX-License-Identifier: BSD-2-Clause */
/* The shim: which device a packet is for, and what real switches remember that ibsim does not. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "tests/tools/shim.h"

/* Byte offsets in the attributes. */
enum {
	NODE_TYPE = 2,
	NODE_GUID = 12,
	NODE_KEY_CAPACITY = 28,
	NODE_LOCAL_PORT = 36
};
enum {
	SWITCH_KEY_CAPACITY = 14,
	SWITCH_CAPABILITIES = 16
};
enum {
	PORT_LID = 16,
	PORT_STATE = 32,
	PORT_PHYSICAL_STATE = 33,
	PORT_ARBITRATION_HIGH_CAPACITY = 39,
	PORT_ARBITRATION_LOW_CAPACITY = 40,
	PORT_ENFORCEMENT = 43
};

enum {
	TYPE_SWITCH = 2,
	STATE_DOWN = 1
};
enum {
	PHYSICAL_POLLING = 2,
	PHYSICAL_DISABLED = 3,
	PHYSICAL_LINK_UP = 5
};

#define CAN_ENFORCE 0xc0
#define ENFORCES 0x0c
/* In an arbitration table that nobody has written: a weight of 1 for lane 1. */
#define UNWRITTEN_ARBITRATION 1
#define PERMISSIVE_LID 0xffff
#define HASH_START UINT64_C(0xcbf29ce484222325)

static uint64_t hash(uint64_t value, const void *data, size_t size)
{
	for (const uint8_t *byte = data; size; size--, byte++)
		value = (value ^ *byte) * UINT64_C(0x100000001b3);
	return value;
}

/* Finds the key's slot or claims one. Several processes do this at once. */
static struct shim_slot *slot_for(struct shim_slot *table, size_t size, uint64_t key)
{
	/* Routes differ in their last bytes, which hash() leaves in only a few bits. */
	size_t start = key * UINT64_C(0x9e3779b97f4a7c15) >> 32;

	for (size_t i = 0; i < size; i++) {
		struct shim_slot *slot = &table[(start + i) % size];
		uint64_t found = __atomic_load_n(&slot->key, __ATOMIC_ACQUIRE);

		if (!found && __atomic_compare_exchange_n(&slot->key, &found, key, false,
							  __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
			return slot;
		if (found == key)
			return slot;
	}
	abort();
}

static struct shim_slot *lid_slot(uint16_t lid)
{
	return slot_for(shim->routes, SHIM_SLOTS * 4, hash(HASH_START, &lid, sizeof(lid)));
}

static struct shim_slot *route_slot(const struct umad_smp *request, uint16_t lid)
{
	const char *sender = getenv("SIM_HOST");
	uint64_t key = hash(HASH_START, &lid, sizeof(lid));

	if (request->mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED)
		return lid_slot(lid);
	key = hash(key, sender, sender ? strlen(sender) : 0);
	key = hash(key, request->initial_path + 1, request->hop_cnt % UMAD_SMP_MAX_HOPS);
	return slot_for(shim->routes, SHIM_SLOTS * 4, key);
}

static struct shim_slot *port_slot(struct shim_slot *table, size_t size,
				   const struct shim_target *target)
{
	uint64_t key = hash(HASH_START, &target->node, sizeof(target->node));

	return slot_for(table, size, hash(key, &target->port, 1));
}

static struct shim_slot *switch_port_slot(const struct shim_target *target)
{
	return port_slot(shim->switch_ports, SHIM_SLOTS, target);
}

struct shim_memory *shim_memory_of(const struct shim_target *target)
{
	return &shim->memories[port_slot(shim->memory_slots, SHIM_MEMORIES, target) -
			       shim->memory_slots];
}

static unsigned int arbitration_block(const struct umad_smp *request)
{
	return ((be32toh(request->attr_mod) >> 16) - 1) % 4;
}

static uint8_t port_in_modifier(const struct umad_smp *request)
{
	uint32_t modifier = be32toh(request->attr_mod);

	switch (be16toh(request->attr_id)) {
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

struct shim_target shim_target_of(const struct umad_smp *request, uint16_t lid)
{
	const struct shim_slot *route = route_slot(request, lid);

	return (struct shim_target){
		.node = route->node,
		.port = route->is_switch ? port_in_modifier(request) : route->port,
		.is_switch = route->is_switch,
	};
}

static void remember(struct shim_slot *slot, const struct shim_target *target)
{
	slot->port = target->port;
	slot->is_switch = target->is_switch;
	slot->node = target->node;
}

static void set_state(uint8_t *info, uint8_t state, uint8_t physical_state)
{
	info[PORT_STATE] = (info[PORT_STATE] & 0xf0) | state;
	info[PORT_PHYSICAL_STATE] = (info[PORT_PHYSICAL_STATE] & 0x0f) | physical_state << 4;
}

/* The simulator has no second blocks, so it is only asked for its first. */
static void arbitration_request(struct umad_smp *request, const struct shim_target *target)
{
	struct shim_memory *memory = shim_memory_of(target);
	unsigned int block = arbitration_block(request);

	if (request->method == UMAD_METHOD_SET) {
		memcpy(memory->arbitration[block], request->data, sizeof(request->data));
		memory->written[block] = true;
	}
	request->attr_mod = htobe32(1 << 16 | (be32toh(request->attr_mod) & 0xffff));
}

static void arbitration_reply(const struct umad_smp *request, struct umad_smp *reply,
			      const struct shim_target *target)
{
	const struct shim_memory *memory = shim_memory_of(target);
	unsigned int block = arbitration_block(request);

	reply->attr_mod = request->attr_mod;
	if (memory->written[block])
		memcpy(reply->data, memory->arbitration[block], sizeof(reply->data));
	else
		memset(reply->data, UNWRITTEN_ARBITRATION, sizeof(reply->data));
}

void shim_device_request(struct umad_smp *request, const struct shim_target *target)
{
	uint8_t *info = request->data, physical_state = info[PORT_PHYSICAL_STATE] >> 4;
	struct shim_slot *port;

	if (be16toh(request->attr_id) == UMAD_SM_ATTR_VL_ARB_TABLE &&
	    shim->settings.arbitration_entries)
		arbitration_request(request, target);
	if (request->method != UMAD_METHOD_SET ||
	    be16toh(request->attr_id) != UMAD_SM_ATTR_PORT_INFO)
		return;
	shim_m_key_store(info, target);
	if (!target->is_switch || !target->port)
		return;
	port = switch_port_slot(target);
	port->enforcement = info[PORT_ENFORCEMENT] & ENFORCES;
	/* A real port that is enabled again trains by itself; ibsim's would poll for ever. */
	if (physical_state == PHYSICAL_POLLING && port->disabled)
		set_state(info, STATE_DOWN, PHYSICAL_LINK_UP);
	if (physical_state)
		port->disabled = physical_state == PHYSICAL_DISABLED;
}

static void put_capacity(uint8_t *at, int32_t capacity)
{
	if (capacity) {
		at[0] = (uint8_t)(capacity >> 8);
		at[1] = (uint8_t)capacity;
	}
}

static void port_info_reply(uint8_t *info, const struct shim_target *target)
{
	uint16_t lid = (uint16_t)(info[PORT_LID] << 8 | info[PORT_LID + 1]);

	if (target->node && lid && lid != PERMISSIVE_LID && !(target->is_switch && target->port))
		remember(lid_slot(lid), target);
	if (shim->settings.enforcement && target->is_switch)
		info[PORT_ENFORCEMENT] |= switch_port_slot(target)->enforcement;
	if (shim->settings.arbitration_entries)
		info[PORT_ARBITRATION_HIGH_CAPACITY] = info[PORT_ARBITRATION_LOW_CAPACITY] =
			(uint8_t)shim->settings.arbitration_entries;
	/* ibsim passes nothing through a disabled port, but leaves it Active. */
	if (info[PORT_PHYSICAL_STATE] >> 4 == PHYSICAL_DISABLED)
		set_state(info, STATE_DOWN, PHYSICAL_DISABLED);
}

void shim_device_reply(const struct umad_smp *request, uint16_t lid, struct umad_smp *reply,
		       struct shim_target *target)
{
	uint8_t *data = reply->data;

	switch (be16toh(reply->attr_id)) {
	case UMAD_SM_ATTR_NODE_INFO:
		memcpy(&target->node, data + NODE_GUID, sizeof(target->node));
		target->node = be64toh(target->node);
		target->is_switch = data[NODE_TYPE] == TYPE_SWITCH;
		target->port = target->is_switch ? 0 : data[NODE_LOCAL_PORT];
		remember(route_slot(request, lid), target);
		if (!target->is_switch)
			put_capacity(data + NODE_KEY_CAPACITY, shim->settings.card_keys);
		break;
	case UMAD_SM_ATTR_SWITCH_INFO:
		put_capacity(data + SWITCH_KEY_CAPACITY, shim->settings.switch_port_keys);
		if (shim->settings.enforcement)
			data[SWITCH_CAPABILITIES] |= CAN_ENFORCE;
		break;
	case UMAD_SM_ATTR_PORT_INFO:
		port_info_reply(data, target);
		shim_m_key_show(request, data, target);
		break;
	case UMAD_SM_ATTR_VL_ARB_TABLE:
		if (shim->settings.arbitration_entries)
			arbitration_reply(request, reply, target);
		break;
	default:
		break;
	}
}
