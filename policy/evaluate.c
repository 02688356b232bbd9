/* SPDX-License-Identifier: BSD-2-Clause */
/* Every check that a policy passes before it is accepted. */
#include "policy/evaluate.h"

#include <string.h>

#include "policy/qos/qos.h"
#include "policy/routing/routing.h"

static void check_service(const struct decisions *decisions, const char *engines,
			  struct diags *diags)
{
	qos_check(decisions, engines, diags);
	routing_check(decisions, engines, diags);
}

static bool has_error_like(const struct diags *diags, const struct diag *error)
{
	array_for_each(other, &diags->list) {
		bool same_line = error->file && other->file && error->line == other->line &&
				 strcmp(error->file, other->file) == 0;

		if (other->severity == SEVERITY_ERROR &&
		    (same_line || strcmp(error->message, other->message) == 0))
			return true;
	}
	return false;
}

/*
 * The fabric can lose lanes that the policy in force counts on. That has its own alarm, and must
 * not stand in the way of every later change, least of all a revocation.
 */
static void excuse_standing_errors(struct diags *found, struct fabric *fabric,
				   const struct evaluate_options *options)
{
	struct diags standing = { 0 };
	struct decisions *in_force =
		decide(options->decide.in_force->policy, fabric, &options->decide, NULL);

	if (in_force)
		check_service(in_force, options->configured_engines, &standing);
	array_for_each(diag, &found->list) {
		if (diag->severity != SEVERITY_ERROR || !has_error_like(&standing, diag))
			continue;
		diag->severity = SEVERITY_WARNING;
		found->errors--;
		found->warnings++;
	}
	decisions_unref(in_force);
	diags_free(&standing);
}

struct decisions *evaluate(struct policy *policy, struct fabric *fabric,
			   const struct evaluate_options *options, struct diags *diags)
{
	static const struct evaluate_options defaults;
	struct decisions *decisions;
	struct diags service = { 0 };

	if (!options)
		options = &defaults;
	decisions = decide(policy, fabric, &options->decide, diags);
	if (!decisions)
		return NULL;
	decisions_advise(decisions, options->decide.in_force, diags);
	check_service(decisions, options->configured_engines, &service);
	if (service.errors && fabric && options->decide.in_force)
		excuse_standing_errors(&service, fabric, options);
	diags_merge(diags, &service);
	diags_free(&service);
	return decisions;
}
