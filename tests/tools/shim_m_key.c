/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The shim: a port's M_Key, protection level and lease.
 *
 * A port whose key is not 0 drops any Set with another key. It answers such a Get in full at level
 * 0, hides the key in it at level 1, and drops it at levels 2 and 3. A dropped packet starts the
 * lease; if that runs out before the right key comes, the level falls to 0. No trap is sent.
 * A route is guarded once a NodeInfo has shown which device is at its end.
 */
#include <errno.h>
#include <string.h>

#include "tests/tools/shim.h"

/* Byte offsets in PortInfo. */
enum {
	PORT_M_KEY = 0,
	PORT_LEASE = 26,
	PORT_PROTECTION = 34
};

#define PROTECTION_SHIFT 6

static bool is_endport(const struct shim_target *target)
{
	return shim->settings.m_keys && !(target->is_switch && target->port);
}

static bool key_fits(const struct umad_smp *request, const struct shim_memory *memory)
{
	static const uint8_t none[sizeof(memory->m_key)];

	return shim->settings.m_keys != SHIM_M_KEYS_CHECKED ||
	       !strcmp(program_invocation_short_name, "probe") ||
	       !memcmp(memory->m_key, none, sizeof(none)) ||
	       !memcmp(memory->m_key, &request->mkey, sizeof(none));
}

bool shim_m_key_admits(const struct umad_smp *request, const struct shim_target *target)
{
	struct shim_target agent = *target;
	struct shim_memory *memory;

	if (shim->settings.m_keys != SHIM_M_KEYS_CHECKED)
		return true;
	/* A switch has one key, which is port 0's. */
	agent.port = target->is_switch ? 0 : target->port;
	memory = shim_memory_of(&agent);
	if (memory->lease_end && shim->settings.m_key_clock >= memory->lease_end) {
		memory->protection = 0;
		memory->lease_end = 0;
	}
	if (!memcmp(memory->m_key, &request->mkey, sizeof(memory->m_key)))
		memory->lease_end = 0;
	if (key_fits(request, memory) ||
	    (request->method == UMAD_METHOD_GET && memory->protection < 2))
		return true;
	if (memory->lease && !memory->lease_end)
		memory->lease_end = shim->settings.m_key_clock + memory->lease;
	return false;
}

void shim_m_key_store(const uint8_t *info, const struct shim_target *target)
{
	struct shim_memory *memory = is_endport(target) ? shim_memory_of(target) : NULL;

	if (!memory)
		return;
	memcpy(memory->m_key, info + PORT_M_KEY, sizeof(memory->m_key));
	memory->protection = info[PORT_PROTECTION] >> PROTECTION_SHIFT;
	memory->lease = (uint16_t)(info[PORT_LEASE] << 8 | info[PORT_LEASE + 1]);
}

void shim_m_key_show(const struct umad_smp *request, uint8_t *info,
		     const struct shim_target *target)
{
	const struct shim_memory *memory = is_endport(target) ? shim_memory_of(target) : NULL;

	if (!memory)
		return;
	memcpy(info + PORT_M_KEY, memory->m_key, sizeof(memory->m_key));
	if (request->method == UMAD_METHOD_GET && memory->protection && !key_fits(request, memory))
		memset(info + PORT_M_KEY, 0, sizeof(memory->m_key));
	info[PORT_PROTECTION] &= (1 << PROTECTION_SHIFT) - 1;
	info[PORT_PROTECTION] |= memory->protection << PROTECTION_SHIFT;
	info[PORT_LEASE] = (uint8_t)(memory->lease >> 8);
	info[PORT_LEASE + 1] = (uint8_t)memory->lease;
}
