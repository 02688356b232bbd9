/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The classes that a fabric runs with, as its tables show them.
 *
 * Two names can give the same SL, and then the class that came first has it. So managers that were
 * given the same classes in another order remember other SLs. They share no store, but the devices
 * show which SL has which share, and at which ports it is closed. That tells the classes apart.
 */
#ifndef IBTENANT_POLICY_QOS_RUNNING_H
#define IBTENANT_POLICY_QOS_RUNNING_H

#include "policy/qos/lanes.h"

struct qos_running {
	/* By SL, with only `sl`, `share` and `high_priority`. An `sl` of 0 marks a gap. */
	struct qos_class by_sl[QOS_LEVELS];
	uint16_t levels;  /* of those classes */
	uint16_t policed; /* the SLs that are closed at some port */
};

/*
 * The reverse of qos_tables_build(), which leaves `policed` alone. Returns false, with nothing
 * changed, for tables that no classes would give, such as OpenSM's own.
 */
bool qos_running_from_tables(struct qos_running *running, const struct qos_tables *tables);

/* What the ports that run with a key of one class say of its SL. Start with zeroes. */
struct qos_evidence {
	bool has_ports;
	uint16_t closed; /* at any of them, so the class cannot have these SLs */
};

/*
 * Gives each of `classes` the SL that it runs on, if the fabric shows one and it states none. A
 * class that loses its SL to another gets 0. `evidence` is by class. Returns whether any changed.
 */
bool qos_match_levels(const struct qos_running *running, const struct qos_evidence *evidence,
		      struct qos_class *classes, size_t count);

#endif
