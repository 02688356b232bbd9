/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Conditions that need an operator. Raising or clearing one is recorded in the audit log, OpenSM's
 * log and syslog; while it stands, `status` shows it with its fix. Needs the plugin's lock.
 */
#ifndef IBTENANT_ENGINE_CORE_ALARM_H
#define IBTENANT_ENGINE_CORE_ALARM_H

#include "audit/record.h"

struct plugin;

/* Raising what already stands changes nothing but its text. An alarm makes `status` exit 1. */
void alarm_raise(struct plugin *plugin, const char *kind, const char *subject, const char *fix,
		 const char *format, ...) PRINTF_LIKE(5, 6);
/* The same, with no effect on exit codes. */
void alarm_warn(struct plugin *plugin, const char *kind, const char *subject, const char *fix,
		const char *format, ...) PRINTF_LIKE(5, 6);
void alarm_clear(struct plugin *plugin, const char *kind, const char *subject);

/* To restate a whole kind: alarms_review(), raise those that hold, then alarms_settle(). */
void alarms_review(struct plugin *plugin, const char *kind);
void alarms_settle(struct plugin *plugin, const char *kind);

/* The first standing alarm of a kind, or NULL. */
const struct alarm *alarm_find(const struct plugin *plugin, const char *kind);
/* Appends the standing alarms (struct alarm), valid until one is raised or cleared. */
void alarms_list(const struct plugin *plugin, struct buf *out);
void alarms_free(struct plugin *plugin);

#endif
