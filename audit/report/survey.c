/* SPDX-License-Identifier: BSD-2-Clause */
/* Walks through a period: follows the master's records, and finds when nobody was watching. */
#include "audit/report/survey.h"

#include <string.h>

/* How far past the period to look for the read-back that closes it. */
#define LOOK_AHEAD (86400 * SECOND)
#define MAX_ALARM_KINDS 64

struct walk {
	struct survey survey;
	struct diags *diags;
	size_t source;           /* of survey.replay */
	const struct view *view; /* changes with each snapshot */
	bool begun;              /* without --from, not until the fabric is first watched */
	int64_t stopped;         /* since when the subnet manager is stopped; 0 while it is not */
	struct spans gaps;
	struct span gap;
	json_t *alarms; /* kind -> severity */
	json_t *posture;
};

static bool is_kind(const struct observation *observation, const char *kind)
{
	return !observation->observed && strcmp(observation->kind, kind) == 0;
}

static void extend_gap(struct walk *walk, const struct observation *observation)
{
	struct survey *survey = &walk->survey;
	json_t *causes;

	if (!walk->gap.open && span_open(survey, &walk->gaps, &walk->gap, survey->now))
		survey_set(survey, walk->gap.entry, "causes", json_object());
	causes = json_object_get(walk->gap.entry, "causes");
	if (causes && !json_object_get(causes, observation->kind))
		survey_set(survey, causes, observation->kind, json_string(observation->gap));
}

/* Judges the time from now until `next`, in which there is no record. */
static void pass_time(struct walk *walk, int64_t next)
{
	struct survey *survey = &walk->survey;
	struct observation first, last;

	if (next <= survey->now)
		return;
	history_observe(survey->history, survey->now, &first);
	history_observe(survey->history, next - 1, &last);
	if (last.observed)
		last = first;
	if (!walk->begun && (is_kind(&last, "before_log") || is_kind(&last, "starting"))) {
		survey->from = next;
	} else if (last.observed) {
		walk->begun = true;
		survey->last_read_back = last.since;
		span_close(survey, &walk->gaps, &walk->gap, true);
	} else {
		walk->begun = true;
		extend_gap(walk, &last);
	}
	if (!is_kind(&last, "stopped"))
		walk->stopped = 0;
	else if (!walk->stopped)
		walk->stopped = survey->now;
	survey->now = next;
}

static void note_alarm(struct walk *walk, const json_t *alarm)
{
	const char *kind = json_member_text(alarm, "kind", "");
	bool warning = strcmp(json_member_text(alarm, "severity", ""), "warning") == 0;

	if (json_object_get(walk->alarms, kind) ? !warning :
						  json_object_size(walk->alarms) < MAX_ALARM_KINDS)
		survey_set(&walk->survey, walk->alarms, kind,
			   json_string(warning ? "warning" : "alarm"));
}

static void judge(struct survey *survey)
{
	joins_judge(survey, BASIS_DECIDED);
	joins_judge(survey, BASIS_SEEN);
}

static void take_state(struct walk *walk, size_t source)
{
	struct survey *survey = &walk->survey;
	const char *key;
	json_t *alarm;

	walk->source = source;
	survey->replay = history_replay(survey->history, source);
	walk->view = replay_view(survey->replay);
	json_object_foreach(replay_alarms(survey->replay), key, alarm)
		note_alarm(walk, alarm);
	ports_take_view(survey);
}

static void take_posture(struct walk *walk, const json_t *record)
{
	json_decref(walk->posture);
	walk->posture = json_pack("{soso}", "time", member_copy(record, "time"), "checks",
				  member_copy(record, "checks"));
	walk->survey.failed |= !walk->posture;
}

static void take_event(struct walk *walk, const struct history_event *event)
{
	struct survey *survey = &walk->survey;
	struct replay *replay = history_replay(survey->history, event->source);
	const struct log_line *line = &event->line;
	bool is_reading = log_line_is(line, "outcome") || log_line_is(line, "drift");

	timeline_take(survey, event);
	if (log_line_is(line, "posture") && replay == survey->replay)
		take_posture(walk, event->record);
	if (!replay_has_state(replay) || strcmp(replay_role(replay), "master") != 0)
		return;
	if (replay != survey->replay || replay_view(replay) != walk->view)
		take_state(walk, event->source);
	if (log_line_is(line, "alarm"))
		note_alarm(walk, event->record);
	if (is_reading || log_line_is(line, "decision") || log_line_is(line, "port_left"))
		ports_take_record(survey, line->type, event->record);

	/* Half of a round's decisions would join tenants that swap keys, so wait for its end. */
	if (log_line_is(line, "drift"))
		joins_judge(survey, BASIS_SEEN);
	else if (log_line_is(line, "checkpoint") || log_line_is(line, "verified") ||
		 (is_reading && json_is_array(json_object_get(event->record, "seen"))))
		judge(survey);
}

/* Without --to, the period ends where the subnet manager was stopped for the last time. */
static void drop_last_stop(struct walk *walk)
{
	if (!walk->stopped || !walk->gap.open)
		return;
	walk->survey.now = walk->stopped;
	if (walk->gap.from != walk->stopped)
		return;
	json_array_remove(walk->gaps.listed, (size_t)--walk->gaps.count);
	walk->gap = (struct span){ 0 };
}

static int walk_period(struct walk *walk)
{
	struct survey *survey = &walk->survey;
	int64_t to = survey->request->to, present = clock_wall();
	struct observation observation;
	struct history_event event;
	int got = 0;

	take_state(walk, history_observe(survey->history, survey->now, &observation));
	judge(survey);
	while (!survey->failed && history_next_time(survey->history) <= to) {
		if (history_next_time(survey->history) == INT64_MAX)
			break;
		pass_time(walk, history_next_time(survey->history));
		got = history_next(survey->history, to, &event, walk->diags);
		if (got <= 0)
			return got;
		take_event(walk, &event);
	}
	if (history_next_time(survey->history) == INT64_MAX)
		judge(survey);
	if (to == INT64_MAX)
		drop_last_stop(walk);
	else
		pass_time(walk, to < present ? to : present);
	return 0;
}

/* Drift shows at the next read-back, which can fall after the period. */
static int look_ahead(struct walk *walk)
{
	struct survey *survey = &walk->survey;
	struct history_event event;
	int64_t since;
	int got;

	while ((got = history_next(survey->history, survey->now + LOOK_AHEAD, &event,
				   walk->diags)) > 0) {
		if (log_line_is(&event.line, "drift"))
			ports_note_late_drift(survey, event.record);
		if (log_line_is(&event.line, "verified") &&
		    time_parse(json_member_text(event.record, "since", ""), &since) &&
		    since > survey->now)
			break;
	}
	return got;
}

/* Posture is recorded when it changes and after each snapshot, so it may predate the period. */
static void find_earlier_posture(struct walk *walk)
{
	const struct report_request *request = walk->survey.request;
	struct log_reader *reader = NULL;
	struct log_line line;

	if (walk->posture || request->from == INT64_MIN ||
	    log_reader_open(request->state_dirs[walk->source], NULL, request->from, 1, &reader))
		return;
	while (log_reader_next(reader, &line) > 0 && line.time <= walk->survey.now) {
		json_t *record = log_line_is(&line, "posture") ? log_line_json(&line) : NULL;

		if (record)
			take_posture(walk, record);
		json_decref(record);
	}
	log_reader_close(reader);
}

static json_t *period_to_json(const struct walk *walk)
{
	const struct survey *survey = &walk->survey;
	int64_t duration = survey->now - survey->from;

	return json_pack("{so so sI sI so}", "from", json_time(survey->from), "to",
			 json_time(survey->now), "duration_us", (json_int_t)duration, "observed_us",
			 (json_int_t)(duration - walk->gaps.total), "last_read_back",
			 json_time(survey->last_read_back));
}

static json_t *findings_to_json(struct walk *walk)
{
	struct survey *survey = &walk->survey;
	const struct view *view = replay_view(survey->replay);
	const struct json_field fields[] = {
		{ "period", period_to_json(walk) },
		{ "generation", json_integer(view ? (json_int_t)view->generation : 0) },
		{ "policy_known", json_boolean(survey_policy(survey)) },
		{ "joined_as_decided", spans_to_json(&survey->breaches[BASIS_DECIDED]) },
		{ "joined_as_seen", spans_to_json(&survey->breaches[BASIS_SEEN]) },
		{ "bridges", spans_to_json(&survey->bridges) },
		{ "gaps", spans_to_json(&walk->gaps) },
		{ "unconfirmed", spans_to_json(&survey->troubles[TROUBLE_UNCONFIRMED]) },
		{ "quarantine", spans_to_json(&survey->troubles[TROUBLE_QUARANTINE]) },
		{ "alarms", json_incref(walk->alarms) },
		{ "assertions", assertions_to_json(survey) },
		{ "posture", walk->posture ? json_incref(walk->posture) : json_null() },
		{ "timeline", json_pack("{sIsO}", "count", (json_int_t)survey->timeline_count,
					"listed", survey->timeline) },
		{ "tenants", layout_tenants(survey) },
		{ "all_tenants_listed", json_boolean(!survey->tenants_cut) },
		{ "shared", layout_shared(survey) },
		{ "switches", layout_switches(survey) },
	};

	return json_from_fields(fields, ARRAY_SIZE(fields));
}

static json_t *run(struct walk *walk)
{
	struct survey *survey = &walk->survey;
	json_t *findings = NULL;

	if (!survey->failed && walk_period(walk) < 0)
		return NULL;
	if (!survey->failed) {
		span_close(survey, &walk->gaps, &walk->gap, false);
		ports_end(survey);
		joins_end(survey);
		find_earlier_posture(walk);
		findings = findings_to_json(walk);
	}
	if (findings && look_ahead(walk) < 0) {
		json_decref(findings);
		return NULL;
	}
	findings = json_with(findings, "drift", spans_to_json(&survey->troubles[TROUBLE_DRIFT]));
	if (findings && !survey->failed)
		return findings;
	json_decref(findings);
	diag_no_memory(walk->diags);
	return NULL;
}

json_t *report_survey(const struct report_request *request, struct diags *diags)
{
	bool has_from = request->from != INT64_MIN;
	struct walk walk = { .survey.request = request, .diags = diags, .begun = has_from };
	struct survey *survey = &walk.survey;
	json_t *findings;

	survey->history =
		history_open(request->state_dirs, request->count, request->from - has_from, diags);
	if (!survey->history)
		return NULL;
	survey->from = has_from ? request->from : history_next_time(survey->history);
	if (survey->from > request->to)
		survey->from = request->to;
	if (survey->from == INT64_MAX)
		survey->from = 0;
	survey->now = survey->from;
	survey->tenants = json_object();
	survey->broken_assertions = json_object();
	survey->timeline = json_array();
	walk.alarms = json_object();
	joins_init(survey);

	findings = run(&walk);

	ports_free(survey);
	joins_free(survey);
	json_decref(survey->tenants);
	json_decref(survey->broken_assertions);
	json_decref(survey->timeline);
	json_decref(walk.gaps.listed);
	json_decref(walk.alarms);
	json_decref(walk.posture);
	history_close(survey->history);
	return findings;
}
