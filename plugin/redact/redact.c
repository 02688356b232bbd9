/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * libosmredact.so keeps the fabric's secret keys out of syslog.
 *
 * OpenSM passes each option that it reads to cl_log_event(), long before it loads any plugin. So
 * OpenSM's unit preloads this library, which takes that function's place. It depends on no version
 * of OpenSM, and goes on working when the plugin does not load.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

typedef void log_event_fn(const char *name, int type, const char *message, const void *data,
			  uint32_t size);

EXPORT log_event_fn cl_log_event;
/* For dlsym(), by which the plugin can tell that the keys were withheld. */
EXPORT const char osmredact_loaded = 1;

/* A key that OpenSM cannot parse, as in `m_key=0x...`, is quoted in an error instead. */
void cl_log_event(const char *name, int type, const char *message, const void *data, uint32_t size)
{
	static const char *const secrets[] = { "m_key", "sm_key", "sa_key", "cc_key" };
	log_event_fn *next = (log_event_fn *)dlsym(RTLD_NEXT, "cl_log_event");
	char redacted[160];

	for (size_t i = 0; i < sizeof(secrets) / sizeof(secrets[0]); i++) {
		const char *found = strstr(message, secrets[i]);
		const char *end = found ? found + strlen(secrets[i]) : NULL;

		if (!end || *end == '_')
			continue;
		(void)snprintf(redacted, sizeof(redacted), "%.*s (value withheld)",
			       (int)(end - message), message);
		message = redacted;
		break;
	}
	if (next)
		next(name, type, message, data, size);
}
