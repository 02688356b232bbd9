/* SPDX-License-Identifier: BSD-2-Clause */
/* Weighs the findings. Only a period with nothing to qualify it is called apart. */
#include <inttypes.h>
#include <string.h>

#include "audit/report/report.h"
#include "lib/text.h"

#define REPORT_VERSION 1

/* From the best to the worst. */
enum result {
	RESULT_APART,
	RESULT_QUALIFIED,
	RESULT_UNPROVEN,
	RESULT_NOT_APART,
};

static const struct {
	const char *name;
	const char *summary;
} results[] = {
	{ "apart", "The tenants were apart for the whole period" },
	{ "qualified", "No tenant was found to reach another, but the evidence has limits" },
	{ "unproven", "This log cannot show that the tenants were apart" },
	{ "not_apart", "The tenants were not apart for the whole period" },
};

struct verdict {
	const json_t *findings;
	enum result result;
	json_t *reasons;
};

char *report_duration(char out[DURATION_TEXT_SIZE], int64_t duration)
{
	int64_t unit = duration < SECOND ? MILLISECOND : SECOND;

	if (duration > 0 && duration < 3600 * SECOND)
		duration = (duration + unit - 1) / unit * unit;
	return duration_format(out, duration);
}

static void add_reason(struct verdict *verdict, enum result result, const char *kind, json_t *text)
{
	if (result > verdict->result)
		verdict->result = result;
	verdict->reasons =
		json_append(verdict->reasons, json_pack("{ss sb so}", "kind", kind, "finding",
							result != RESULT_APART, "message", text));
}

static void weigh_spans(struct verdict *verdict)
{
	static const struct {
		const char *kind;
		enum result result;
		const char *text;
	} lists[] = {
		{ "joined_as_decided", RESULT_NOT_APART,
		  "Keys were decided that let a tenant be reached from outside it" },
		{ "joined_as_seen", RESULT_NOT_APART,
		  "Ports were read holding keys that let a tenant be reached from outside it" },
		{ "gaps", RESULT_QUALIFIED, "The fabric was not being observed" },
		{ "drift", RESULT_QUALIFIED, "A port or its switch port was changed by others" },
		{ "unconfirmed", RESULT_QUALIFIED, "A port did not read back as decided" },
		{ "bridges", RESULT_APART, "The policy joined tenants on purpose, by a bridge" },
	};
	char longest[DURATION_TEXT_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		const json_t *spans = json_object_get(verdict->findings, lists[i].kind);
		int64_t count = json_member_integer(spans, "count", 0);

		report_duration(longest, json_member_integer(spans, "longest_us", 0));
		if (count == 1)
			add_reason(verdict, lists[i].result, lists[i].kind,
				   json_sprintf("%s: once, for up to %s.", lists[i].text, longest));
		else if (count)
			add_reason(verdict, lists[i].result, lists[i].kind,
				   json_sprintf("%s: %" PRId64 " times, each for up to %s.",
						lists[i].text, count, longest));
	}
}

static void weigh_basis(struct verdict *verdict, const json_t *chain)
{
	const json_t *period = json_object_get(verdict->findings, "period"), *log;
	bool intact = true;
	size_t i;

	json_array_foreach(chain, i, log)
		intact &= json_member_true(log, "intact");
	if (!intact)
		add_reason(verdict, RESULT_UNPROVEN, "chain",
			   json_string("The log does not verify, so nothing in this report can be "
				       "relied on."));
	if (json_member_integer(period, "observed_us", 0) <= 0)
		add_reason(verdict, RESULT_UNPROVEN, "gaps",
			   json_string("The fabric was not observed at any time in the period."));
	else if (!json_member_true(verdict->findings, "policy_known"))
		add_reason(verdict, RESULT_UNPROVEN, "chain",
			   json_string("The last policy cannot be rebuilt from the log."));
}

static void weigh_alarms(struct verdict *verdict)
{
	const char *kind;
	json_t *severity;

	json_object_foreach(json_object_get(verdict->findings, "alarms"), kind, severity) {
		const char *text = json_string_value(severity);

		/* Each of these is a defence at work, or is weighed port by port. */
		if (!strcmp(kind, "quarantine") || !strcmp(kind, "policy_rejected") ||
		    !strcmp(kind, "unconfirmed"))
			continue;
		if (!strcmp(kind, "not_enforced"))
			add_reason(verdict, RESULT_APART, "alarms",
				   json_string("Some switch ports could not enforce keys, so "
					       "isolation there rested on the host's own card."));
		else if (!strcmp(text, "alarm"))
			add_reason(verdict, RESULT_QUALIFIED, "alarms",
				   json_sprintf("An alarm stood: %s.", kind));
	}
}

static void weigh_assertions(struct verdict *verdict)
{
	const json_t *assertion;
	size_t i, broken = 0;

	json_array_foreach(json_object_get(verdict->findings, "assertions"), i, assertion)
		broken += strcmp(json_member_text(assertion, "result", ""), "broken") == 0;
	if (broken)
		add_reason(
			verdict, RESULT_QUALIFIED, "assertions",
			json_sprintf("The devices broke %zu of the policy's assertions.", broken));
}

json_t *report_conclude(json_t *findings, json_t *chain)
{
	struct verdict verdict = { .findings = findings, .reasons = json_array() };
	const char *summary;
	json_t *report;

	weigh_basis(&verdict, chain);
	weigh_spans(&verdict);
	weigh_assertions(&verdict);
	weigh_alarms(&verdict);
	summary = results[verdict.result].summary;
	if (verdict.result <= RESULT_QUALIFIED &&
	    json_member_integer(json_object_get(findings, "bridges"), "count", 0))
		summary = verdict.result ?
				  "Only the policy's bridges were found to join tenants, "
				  "but the evidence has limits" :
				  "The tenants were apart, except where the policy bridges them";
	report = json_pack("{si s{ss ss so}}", "version", REPORT_VERSION, "verdict", "result",
			   results[verdict.result].name, "summary", summary, "reasons",
			   verdict.reasons);
	if (json_object_update_new(report, findings) == 0)
		return json_with(report, "chain", chain);
	json_decref(report);
	json_decref(chain);
	return NULL;
}
