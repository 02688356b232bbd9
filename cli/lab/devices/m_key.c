/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A port's M_Key, protection level and lease.
 *
 * A port whose key is not 0 drops any Set with another key. It answers such a Get in full at level
 * 0, hides the key in it at level 1, and drops it at levels 2 and 3. A dropped SMP is counted, and
 * starts the lease. If that runs out before the right key comes, the level falls to 0.
 */
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "cli/lab/devices/devices.h"

#define PROTECTION_SHIFT 6

struct lab_m_key_checks ibtenant_lab_m_key_checks;

/* By system call, so that all programs agree although libfaketime shifts some. */
static uint32_t seconds(void)
{
	struct timespec now;

	syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return (uint32_t)(now.tv_sec + ibtenant_lab_m_key_checks.seconds_ahead);
}

static bool key_fits(const struct lab_port *endport, uint64_t m_key)
{
	return !endport->settings.m_key || endport->settings.m_key == m_key ||
	       ibtenant_lab_m_key_checks.off;
}

bool m_key_admits(struct lab_port *endport, uint8_t method, uint64_t m_key)
{
	struct lab_port_settings *settings = &endport->settings;

	if (endport->lease_end && seconds() >= endport->lease_end) {
		settings->protection = 0;
		endport->lease_end = 0;
	}
	if (endport->lease_end && settings->m_key == m_key)
		endport->lease_end = 0;
	if (key_fits(endport, m_key) || (method == UMAD_METHOD_GET && settings->protection < 2))
		return true;
	endport->m_key_violations += endport->m_key_violations < UINT16_MAX;
	if (settings->lease && !endport->lease_end)
		endport->lease_end = seconds() + be16toh(settings->lease);
	return false;
}

void m_key_set(struct lab_port *endport, const uint8_t *port_info)
{
	struct lab_port_settings *settings = &endport->settings;

	memcpy(&settings->m_key, port_info + PORT_M_KEY, sizeof(settings->m_key));
	memcpy(&settings->lease, port_info + PORT_LEASE, sizeof(settings->lease));
	settings->protection = port_info[PORT_PROTECTION_AND_LMC] >> PROTECTION_SHIFT;
	if (!port_info[PORT_M_KEY_VIOLATIONS] && !port_info[PORT_M_KEY_VIOLATIONS + 1])
		endport->m_key_violations = 0;
}

void m_key_show(const struct lab_port *endport, uint8_t method, uint64_t m_key, uint8_t *port_info)
{
	const struct lab_port_settings *settings = &endport->settings;
	bool hidden =
		method == UMAD_METHOD_GET && settings->protection && !key_fits(endport, m_key);
	uint64_t shown = hidden ? 0 : settings->m_key;

	memcpy(port_info + PORT_M_KEY, &shown, sizeof(shown));
	memcpy(port_info + PORT_LEASE, &settings->lease, sizeof(settings->lease));
	port_info[PORT_PROTECTION_AND_LMC] &= (1 << PROTECTION_SHIFT) - 1;
	port_info[PORT_PROTECTION_AND_LMC] |= settings->protection << PROTECTION_SHIFT;
	put_be16(port_info + PORT_M_KEY_VIOLATIONS, endport->m_key_violations);
}
