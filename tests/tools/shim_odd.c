/* SPDX-License-Identifier: BSD-2-Clause */
/* The shim: devices that differ from the usual ones, which the lab shows. */
#include <stdlib.h>
#include <string.h>

#include "tests/tools/shim.h"

/* Byte offsets in PortInfo. */
enum {
	PORT_ARBITRATION_HIGH_CAPACITY = 39,
	PORT_ARBITRATION_LOW_CAPACITY = 40,
};

/* In an arbitration table that nobody has written: a weight of 1 for lane 1. */
#define UNWRITTEN_ARBITRATION 1

/* Finds the block, or claims room for it. Several processes do this at once. */
static struct shim_arbitration *arbitration_of(const struct umad_smp *request,
					       const struct shim_target *target)
{
	uint64_t key = (target->node << 16 | target->port << 8 | be32toh(request->attr_mod) >> 16) *
		       UINT64_C(0x9e3779b97f4a7c15);

	for (size_t i = 0; i < SHIM_ARBITRATION_BLOCKS; i++) {
		struct shim_arbitration *block =
			&shim->arbitration[((key >> 40) + i) % SHIM_ARBITRATION_BLOCKS];
		uint64_t found = 0;

		if (__atomic_compare_exchange_n(&block->key, &found, key, false, __ATOMIC_SEQ_CST,
						__ATOMIC_SEQ_CST) ||
		    found == key)
			return block;
	}
	abort();
}

void shim_odd_request(struct umad_smp *request, const struct shim_target *target)
{
	if (be16toh(request->attr_id) != UMAD_SM_ATTR_VL_ARB_TABLE ||
	    !shim->settings.arbitration_entries)
		return;
	if (request->method == UMAD_METHOD_SET) {
		struct shim_arbitration *block = arbitration_of(request, target);

		memcpy(block->data, request->data, sizeof(block->data));
		block->written = true;
	}
	/* The simulator has no second blocks, so it is only asked for its first. */
	request->attr_mod = htobe32(1 << 16 | (be32toh(request->attr_mod) & 0xffff));
}

static void arbitration_reply(const struct umad_smp *request, struct umad_smp *reply,
			      const struct shim_target *target)
{
	const struct shim_arbitration *block = arbitration_of(request, target);

	reply->attr_mod = request->attr_mod;
	if (block->written)
		memcpy(reply->data, block->data, sizeof(reply->data));
	else
		memset(reply->data, UNWRITTEN_ARBITRATION, sizeof(reply->data));
}

void shim_odd_reply(const struct umad_smp *request, struct umad_smp *reply,
		    const struct shim_target *target)
{
	const struct shim_settings *settings = &shim->settings;
	uint8_t *data = reply->data;

	switch (be16toh(reply->attr_id)) {
	case UMAD_SM_ATTR_SWITCH_INFO:
		if (!settings->enforcement)
			data[SWITCH_CAPABILITIES] &= ~SWITCH_CAN_ENFORCE;
		break;
	case UMAD_SM_ATTR_PORT_INFO:
		if (!settings->enforcement)
			data[PORT_ENFORCEMENT] &= ~PORT_ENFORCES;
		if (settings->arbitration_entries)
			data[PORT_ARBITRATION_HIGH_CAPACITY] = data[PORT_ARBITRATION_LOW_CAPACITY] =
				(uint8_t)settings->arbitration_entries;
		break;
	case UMAD_SM_ATTR_VL_ARB_TABLE:
		if (settings->arbitration_entries)
			arbitration_reply(request, reply, target);
		break;
	default:
		break;
	}
}
