/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Weighs the findings. Only a period with nothing to qualify it is called apart. Tenants read these
 * words too, so they hold no name.
 */
#include <inttypes.h>
#include <string.h>

#include "audit/report/parts.h"
#include "audit/report/report.h"

const char *const result_names[] = { "apart", "qualified", "unproven", "not_apart" };

struct verdict {
	const json_t *findings;
	enum result result;
	json_t *reasons;
};

/* Each for the operator, and for a tenant. */
static const char *const summaries[][2] = {
	{ "The tenants were apart for the whole period",
	  "You were kept apart from all other tenants for the whole period" },
	{ "No tenant was found to reach another, but the evidence has limits",
	  "No other tenant was found to reach you, but the evidence has limits" },
	{ "This log cannot show that the tenants were apart",
	  "The log cannot show that you were kept apart" },
	{ "Isolation was breached in this period", "Your isolation was breached in this period" },
};

static const char *const bridged_summaries[][2] = {
	{ "The tenants were apart, except where the policy bridges them",
	  "You were kept apart, except where the policy joins you to others" },
	{ "Only the policy's bridges were found to join tenants, but the evidence has limits",
	  "Only the policy was found to join you to others, but the evidence has limits" },
};

static const char *const lapse_summary[2] = {
	"An assertion was taken out of the policy, and what it forbids then happened",
	"An assertion about you was taken out of the policy, and what it forbids then happened",
};

static const char *const late_summary[2] = {
	"A breach was found after this period, and may have begun in it",
	"A breach of your isolation was found after this period, and may have begun in it",
};

char *report_duration(char out[DURATION_TEXT_SIZE], int64_t duration)
{
	int64_t unit = duration < SECOND ? MILLISECOND : SECOND;

	if (duration > 0 && duration < HOUR)
		duration = (duration + unit - 1) / unit * unit;
	return duration_format(out, duration);
}

static void add_reason(struct verdict *verdict, enum result result, const char *kind, json_t *text)
{
	if (result > verdict->result)
		verdict->result = result;
	append(verdict->reasons, json_pack("{ss sb so}", "kind", kind, "finding",
					   result != RESULT_APART, "message", text));
}

static int64_t figure(const json_t *object, const char *list, const char *member)
{
	return json_member_integer(json_object_get(object, list), member, 0);
}

static void add_times(struct verdict *verdict, enum result result, const char *kind,
		      const char *what, int64_t count, int64_t longest)
{
	char duration[DURATION_TEXT_SIZE];

	report_duration(duration, longest);
	if (count == 1)
		add_reason(verdict, result, kind,
			   json_sprintf("%s: once, for up to %s.", what, duration));
	else if (count)
		add_reason(verdict, result, kind,
			   json_sprintf("%s: %" PRId64 " times, each for up to %s.", what, count,
					duration));
}

static void weigh_list(struct verdict *verdict, enum result result, const char *list,
		       const char *counted, const char *what)
{
	add_times(verdict, result, list, what, figure(verdict->findings, list, counted),
		  figure(verdict->findings, list, "longest_us"));
}

static void weigh_breaches(struct verdict *verdict, enum result result)
{
	const json_t *findings = verdict->findings;
	bool decided = figure(findings, "joined_as_decided", "count");

	add_times(verdict, result, decided ? "joined_as_decided" : "joined_as_seen",
		  decided ? "Keys were decided that let a tenant be reached from outside it" :
			    "Ports were read holding keys that let a tenant be reached against the "
			    "policy",
		  figure(findings, "incidents", "count"),
		  figure(findings, "incidents", "longest_us"));
}

static void weigh_gaps(struct verdict *verdict)
{
	const json_t *findings = verdict->findings;
	int64_t unwatched = figure(findings, "unwatched", "count");
	int64_t bridged = figure(findings, "gaps", "count") - unwatched;
	char limit[DURATION_TEXT_SIZE];

	add_times(verdict, RESULT_QUALIFIED, "gaps", "Nobody watched the fabric", unwatched,
		  figure(findings, "unwatched", "longest_us"));
	if (bridged)
		add_reason(verdict, RESULT_APART, "gaps",
			   json_sprintf("%" PRId64
					" short gap%s, of at most %s, had the same tables "
					"read on both sides.",
					bridged, plural(bridged),
					duration_format(limit,
							figure(findings, "period", "max_gap_us"))));
}

/* Returns whether the log can show anything. */
static bool weigh_basis(struct verdict *verdict, const struct past *past, const json_t *chain)
{
	bool intact = !past->damage.errors;
	const json_t *log;
	size_t i;

	json_array_foreach(chain, i, log)
		intact &= json_member_true(log, "intact");
	if (!intact)
		add_reason(verdict, RESULT_UNPROVEN, "chain",
			   json_string("The log does not verify, so nothing in this report can be "
				       "relied on."));
	if (!past_watched(past, &(struct span){ 0, FOREVER, 0 }))
		add_reason(verdict, RESULT_UNPROVEN, "gaps",
			   json_string("The fabric was not observed at any time in the period."));
	else if (past->policy_unknown)
		add_reason(verdict, RESULT_UNPROVEN, "chain",
			   json_string("A policy of the period cannot be rebuilt from the log."));
	return verdict->result == RESULT_APART;
}

static void weigh_alarms(struct verdict *verdict)
{
	const char *kind;
	json_t *severity;

	json_object_foreach(json_object_get(verdict->findings, "alarms"), kind, severity)
		if (!strcmp(json_string_value(severity), "alarm") &&
		    alarm_weigh(kind) != ALARM_HARMLESS)
			add_reason(verdict, RESULT_QUALIFIED, "alarms",
				   json_sprintf("For a time, %s.", alarm_meaning(kind)));
}

static void weigh_qos_drift(struct verdict *verdict)
{
	int64_t count = figure(verdict->findings, "qos_drift", "count");

	if (count)
		add_reason(verdict, RESULT_QUALIFIED, "qos_drift",
			   json_sprintf("QoS tables, which share out bandwidth, were found changed "
					"by others: %" PRId64 " time%s.",
					count, plural(count)));
}

static void weigh_enforcement(struct verdict *verdict)
{
	const char *extent = json_member_text(verdict->findings, "enforcement", "");

	if (!strcmp(extent, "all") || !strcmp(extent, "unknown"))
		return;
	add_reason(verdict, RESULT_APART, "alarms",
		   json_sprintf("%s, so isolation %srested on the hosts' own cards.",
				!strcmp(extent, "none") ?
					"No switch port enforced keys" :
				!strcmp(extent, "some") ?
					"Some switch ports did not enforce keys" :
					"Some or all switch ports did not enforce keys",
				!strcmp(extent, "none") ? "" : "there "));
}

static void add_count(struct verdict *verdict, enum result result, int64_t count, const char *what)
{
	if (count)
		add_reason(verdict, result, "assertions",
			   json_sprintf("%" PRId64 " assertion%s %s.", count, plural(count), what));
}

/* Returns whether something happened that a lapsed assertion forbids. */
static bool weigh_assertions(struct verdict *verdict, enum result if_broken)
{
	int64_t nevers = 0, musts = 0, lapsed = 0, exploited = 0;
	const json_t *assertion;
	size_t i;

	json_array_foreach(json_object_get(verdict->findings, "assertions"), i, assertion) {
		bool must = json_member_is(assertion, "kind", "must");

		*(must ? &musts : &nevers) += figure(assertion, "broken", "count") > 0;
		if (figure(assertion, "broken_while_lapsed", "count"))
			exploited++;
		else
			lapsed += figure(assertion, "lapses", "count") > 0;
	}
	add_count(verdict, if_broken, nevers, "that ports never meet did not hold on the devices");
	add_count(verdict, RESULT_QUALIFIED, musts,
		  "that ports reach each other did not hold on the devices");
	add_count(verdict, RESULT_QUALIFIED, exploited,
		  "lapsed, and ports that were never to meet then reached each other");
	add_count(verdict, RESULT_QUALIFIED, lapsed,
		  "lapsed: taken out of the policy, or weakened");
	return exploited;
}

static bool all_were_found_later(const struct scope *scope)
{
	const json_t *incident;
	int64_t found;
	size_t i;

	json_array_foreach(json_object_get(json_object_get(scope->findings, "incidents"), "listed"),
			   i, incident)
		if (!time_parse(json_member_text(incident, "found", ""), &found) ||
		    found <= scope->past->to)
			return false;
	return i > 0;
}

static const char *summarise(const struct scope *scope, enum result result, bool exploited)
{
	size_t reader = scope->focus != NULL;

	if (result == RESULT_NOT_APART && all_were_found_later(scope))
		return late_summary[reader];
	if (result == RESULT_QUALIFIED && exploited)
		return lapse_summary[reader];
	if (result <= RESULT_QUALIFIED && figure(scope->findings, "bridges", "count"))
		return bridged_summaries[result][reader];
	return summaries[result][reader];
}

json_t *verdict_weigh(const struct scope *scope, const json_t *chain)
{
	struct verdict verdict = { .findings = scope->findings, .reasons = need(json_array()) };
	enum result breach =
		weigh_basis(&verdict, scope->past, chain) ? RESULT_NOT_APART : RESULT_UNPROVEN;
	bool exploited;

	weigh_breaches(&verdict, breach);
	exploited = weigh_assertions(&verdict, breach);
	weigh_list(&verdict, RESULT_QUALIFIED, "split_hosts", "incidents",
		   "A host had ports in two tenants, and could pass traffic between them");
	weigh_gaps(&verdict);
	weigh_list(&verdict, RESULT_QUALIFIED, "drift", "incidents_without_breach",
		   "A port or its switch port was changed by others");
	weigh_list(&verdict, RESULT_QUALIFIED, "unconfirmed", "incidents_without_breach",
		   "A port did not read back as decided");
	weigh_qos_drift(&verdict);
	weigh_alarms(&verdict);
	weigh_list(&verdict, RESULT_APART, "bridges", "incidents",
		   "The policy joined tenants on purpose, by a bridge or a share");
	if (scope->reached_by_hosts)
		add_reason(
			&verdict, RESULT_APART, "shared",
			json_string(
				"The policy let hosts outside the services and management reach a "
				"tenant, through a plain partition."));
	weigh_enforcement(&verdict);
	return need(json_pack("{ss ss so}", "result", result_names[verdict.result], "summary",
			      summarise(scope, verdict.result, exploited), "reasons",
			      verdict.reasons));
}
