/* SPDX-License-Identifier: BSD-2-Clause */
/* Names for the alarms that say whom they hit. */
#ifndef IBTENANT_ENGINE_PORTS_HIT_H
#define IBTENANT_ENGINE_PORTS_HIT_H

#include "engine/core/alarm.h"

/* Borrowed names, in any order and with repeats. */
struct names ARRAY_OF(const char *);

/* Appends the inventory's name for a switch, or its GUID. */
void name_switch(const struct policy *policy, uint64_t guid, struct buf *out);
/*
 * These append a host list, such as "gpu[01-04]:mlx5_0" or "gpu[01-04]". A GUID stands in for a
 * missing name, and a long list ends in "and N more".
 */
void name_ports(const struct policy *policy, const struct guids *ports, struct buf *out);
void name_hosts(const struct policy *policy, const struct guids *ports, struct buf *out);
void name_switches(const struct policy *policy, const struct guids *switches, struct buf *out);

/*
 * Adds the ports' tenants. For a port with none, it adds the plain partitions and the services
 * that name it, and the tenants that use those services.
 */
void hit_by_ports(const struct decisions *decisions, const struct guids *ports, struct names *hit);
/* As alarm_report(), with the names as the alarm's tenants and at the end of its message. */
void hit_report(struct engine *engine, enum alarm_kind kind, struct alarm alarm, enum onset onset,
		struct names *hit);

#endif
