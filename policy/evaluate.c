// SPDX-License-Identifier: BSD-2-Clause
/* Every check that a policy passes before it is accepted. */
#include "policy/evaluate.h"

#include "policy/decide/decider.h"
#include "policy/qos/qos.h"
#include "policy/routing/routing.h"

struct decisions *evaluate(struct policy *policy, struct fabric *fabric,
			   const struct evaluate_options *options, struct diags *diags)
{
	static const struct evaluate_options defaults;
	struct decisions *decisions;

	if (!options)
		options = &defaults;
	decisions = decide(policy, fabric, &options->decide, diags);
	if (!decisions)
		return NULL;
	advise(decisions, options->decide.in_force, diags);
	qos_check(decisions, options->configured_engines, diags);
	routing_check(decisions, options->configured_engines, diags);
	return decisions;
}
