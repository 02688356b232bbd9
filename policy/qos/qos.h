/* SPDX-License-Identifier: BSD-2-Clause */
/* QoS classes compiled into lanes and arbitration (lanes.h), policing (police.h) and path rules. */
#ifndef IBTENANT_POLICY_QOS_QOS_H
#define IBTENANT_POLICY_QOS_QOS_H

#include "policy/decide.h"
#include "policy/qos/lanes.h"

/* Checks the classes against the fabric's lanes and tables, and against the routing engines. */
void qos_check(const struct decisions *decisions, const char *configured_engines,
	       struct diags *diags);

/* Whether the fabric was read from the devices. A topology file says nothing of lanes. */
bool qos_lanes_are_known(const struct decisions *decisions);

/* The links that cannot give every class a lane. */
struct qos_shortage {
	size_t trunks;        /* links between switches */
	size_t hcas;          /* links to HCAs that the policy assigns */
	size_t assigned_hcas; /* short or not */
	/* One short port, a trunk's if there is one; NULL if nothing is short. */
	const struct fabric_port *example;
};

struct qos_shortage qos_find_shortage(const struct decisions *decisions);
/* Appends what the example has, what the classes need, and how many links are short. */
void qos_describe_shortage(const struct policy *policy, const struct qos_shortage *shortage,
			   struct buf *out);

enum qos_rules {
	QOS_RULES_COMPLETE,
	/*
	 * For a caller that takes the SL off the default level, as no file can. OpenSM then gives a
	 * path the SL of the key it picked, so few ports need listing and a move seldom changes
	 * them.
	 */
	QOS_RULES_EXCEPTIONS,
};

/* Appends OpenSM's QoS policy file, which gives path records their SL. */
void qos_path_rules(const struct decisions *decisions, enum qos_rules which, struct buf *out);

/*
 * The smallest lane count and table sizes on the fabric: what qos_render() builds tables for. If
 * they are not known, it takes a usual HCA's, unless the classes need more.
 */
struct qos_capacity qos_common_capacity(const struct decisions *decisions);

#define QOS_POLICY_FILE "qos-policy.conf"

/*
 * For a subnet manager without the plugin: appends its QoS policy file and its opensm.conf lines,
 * which name that file in `folder`. What cannot be had that way goes into `diags` as warnings.
 */
void qos_render(const struct decisions *decisions, const char *folder, struct buf *policy_file,
		struct buf *options, struct diags *diags);

#endif
