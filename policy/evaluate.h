/* SPDX-License-Identifier: BSD-2-Clause */
/* Everything that stands between a compiled policy and its acceptance, for every caller alike. */
#ifndef IBTENANT_POLICY_EVALUATE_H
#define IBTENANT_POLICY_EVALUATE_H

#include "policy/decide.h"

struct evaluate_options {
	struct decide_options decide;
	const char *configured_engines; /* opensm.conf's routing_engine; may be NULL */
};

/* decide(), then qos_check() and routing_check(). Results and errors are as for decide(). */
struct decisions *evaluate(struct policy *policy, struct fabric *fabric,
			   const struct evaluate_options *options, struct diags *diags);

#endif
