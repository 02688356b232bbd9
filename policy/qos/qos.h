/* SPDX-License-Identifier: BSD-2-Clause */
/* QoS classes compiled into lanes, arbitration tables and path rules. */
#ifndef IBTENANT_POLICY_QOS_QOS_H
#define IBTENANT_POLICY_QOS_QOS_H

#include "policy/decide.h"

/* Checks the classes against the fabric's lanes and tables, and against the routing engines. */
void qos_check(const struct decisions *decisions, const char *configured_engines,
	       struct diags *diags);

/*
 * For a subnet manager without the plugin: appends its QoS policy file and its opensm.conf lines,
 * which name that file in `folder`. What cannot be had that way goes into `diags` as warnings.
 */
void qos_render(const struct decisions *decisions, const char *folder, struct buf *policy_file,
		struct buf *options, struct diags *diags);

#endif
