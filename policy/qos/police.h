/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Who may send on a policed class's SL. Sets of SLs are masks, with bit N for SL N.
 *
 * A connection uses one SL both ways, so an SL is open wherever it must be answered: at the holders
 * of a key that has the SL, at the providers of the services that its tenants use, and at
 * management.
 */
#ifndef IBTENANT_POLICY_QOS_POLICE_H
#define IBTENANT_POLICY_QOS_POLICE_H

#include "policy/decide.h"
#include "policy/qos/lanes.h"

/*
 * It keeps its decisions alive. It starts as their policy has it. Whoever made it may put in other
 * values before sharing it, and from then on it is immutable.
 */
struct qos_police {
	struct decisions *decisions;
	struct qos_class classes[QOS_MAX_CLASSES];
	size_t class_count;
	uint16_t policed;
	uint16_t demanded; /* those of the policed SLs whose class states `police = true` */
	uint16_t *open;    /* by decision: the SLs that the port may send on, policed or not */
	/* By partition: for a service, the SLs of the tenants that use it. */
	uint16_t user_levels[];
};

/* NULL when out of memory. */
struct qos_police *qos_police_new(struct decisions *decisions);
void qos_police_free(struct qos_police *police);

/* The SLs that go with the keys of any decision for that policy, even one that has no rules. */
uint16_t qos_police_earned(const struct qos_police *police, const struct decision *decision);

/*
 * The SLs that a port may not send on. `decision` is one of the police's own, or NULL for an
 * unknown port, which gives them all.
 */
uint16_t qos_police_closed(const struct qos_police *police, const struct decision *decision);

/*
 * The SLs to drop from what enters a switch port by the HCA with `guid` (0 for no cable). An HCA
 * that was decided on another switch port counts as unknown. Nothing is dropped from what comes
 * from another switch or from port 0: do not ask about those.
 */
uint16_t qos_police_closed_at(const struct qos_police *police, uint64_t switch_guid,
			      uint8_t port_number, uint64_t guid);

/* The same for any port of a switch in the decisions' fabric. */
uint16_t qos_police_ingress(const struct qos_police *police, const struct fabric_port *switch_port);

#endif
