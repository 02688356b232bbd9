/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts the operator's report together. */
#include "audit/report/parts.h"

#define REPORT_VERSION 1

void scope_gather(struct scope *scope, const struct past *past, const struct party *focus)
{
	*scope = (struct scope){
		.past = past,
		.focus = focus,
		.limit = focus ? SIZE_MAX : MAX_LISTED,
		.findings = need(json_object()),
		.reachers = { .past = past, .detail = focus ? REACH_WHOLE : REACH_SUMMED },
	};
	add_joins(scope);
	add_troubles(scope);
	add_watching(scope);
	add_assertions(scope);
}

void scope_free(struct scope *scope)
{
	json_decref(scope->findings);
	reachers_free(&scope->reachers);
	array_free(&scope->breaches);
}

json_t *site_to_json(const struct past *past)
{
	json_t *site = NULL, *simulated = NULL;
	const json_t *writer;
	size_t i;

	json_array_foreach(past->writers, i, writer) {
		if (json_object_get(writer, "site"))
			site = json_object_get(writer, "site");
		/* It is called real only if every writer said so. */
		if (json_member_true(writer, "simulated") || !i || json_is_false(simulated))
			simulated = json_object_get(writer, "simulated");
	}
	return need(json_pack("{sO? sO? ss}", "site", site, "simulated", simulated, "version",
			      PACKAGE_VERSION));
}

static json_t *posture_to_json(const struct past *past)
{
	const json_t *last = json_array_get(past->postures, json_array_size(past->postures) - 1);

	if (!last)
		return json_null();
	return json_pack("{sO? sO?}", "time", json_object_get(last, "time"), "checks",
			 json_object_get(last, "checks"));
}

void report_make(struct report *report, const struct past *past, json_t *chain, const char *command)
{
	json_t *about = site_to_json(past), *findings;
	struct scope scope;

	*report = (struct report){ .past = past };
	scope_gather(&scope, past, NULL);
	add_shared(&scope);
	add_layout(&scope);
	put(about, "command", json_text(command));
	put(about, "managers", json_incref(past->writers));
	findings = report->findings =
		need(json_pack("{si so so}", "version", REPORT_VERSION, "verdict",
			       verdict_weigh(&scope, chain), "about", about));
	if (json_object_update(findings, scope.findings))
		out_of_memory();
	put(findings, "generation", json_integer((json_int_t)past->generation));
	put(findings, "policy_known", json_boolean(!past->policy_unknown));
	put(findings, "posture", posture_to_json(past));
	put(findings, "chain", chain);
	put(findings, "timeline", timeline_select(report));
	scope_free(&scope);
}

void report_free(struct report *report)
{
	json_decref(report->findings);
	array_free(&report->timeline);
}
