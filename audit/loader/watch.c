/* SPDX-License-Identifier: BSD-2-Clause */
/* When nobody watched the fabric, and which alarms stood while somebody did. */
#include "audit/loader/loader.h"

#include <inttypes.h>

#include "audit/history/missing.h"
#include "lib/base/text.h"

#define MAX_ALARM_KINDS 64

struct gap *watch_open_gap(const struct past *past)
{
	struct gap *last = array_last(&past->gaps);

	return last && last->span.until == FOREVER ? last : NULL;
}

/* Around a gap of any other kind, the readings in the log are themselves in doubt. */
static bool can_bridge(enum gap_kind kind)
{
	return gap_is_absence(kind) || kind == GAP_UNWRITABLE;
}

static void extend_gap(struct loader *loader, const struct observation *observation)
{
	const char *kind = gap_kind_name(observation->kind);
	struct gap *gap = watch_open_gap(loader->past);

	if (!gap) {
		push(&loader->past->gaps, (struct gap){ .span = { loader->now, FOREVER, 0 },
							.causes = need(json_object()),
							.same_tables = true });
		gap = watch_open_gap(loader->past);
	}
	gap->same_tables &= can_bridge(observation->kind);
	if (!json_object_get(gap->causes, kind))
		need(json_with(gap->causes, kind,
			       observation->master ?
				       json_sprintf("%s (0x%016" PRIx64 ")", observation->gap,
						    observation->master) :
				       json_string(observation->gap)));
}

void watch_pass_time(struct loader *loader, int64_t next)
{
	struct gap *gap = watch_open_gap(loader->past);
	struct observation observation;

	if (next <= loader->now)
		return;
	history_observe(loader->history, next - 1, &observation);
	if (observation.observed && next - 1 > loader->now)
		history_observe(loader->history, loader->now, &observation);
	if (!observation.observed) {
		extend_gap(loader, &observation);
		if (next > loader->past->from && loader->now <= loader->past->to &&
		    observation.master != loader->missing_master) {
			missing_logs_warn(&observation, loader->diags);
			loader->missing_master = observation.master;
		}
	} else {
		if (gap)
			gap->span.until = loader->now;
		if (observation.since > loader->last_read_back)
			loader->last_read_back = observation.since;
		if (loader->now <= loader->past->to)
			loader->past->last_read_back = observation.since;
	}
	loader->now = next;
}

void watch_note_difference(struct loader *loader, int64_t time)
{
	struct gap *gaps = loader->past->gaps.items;

	for (size_t i = loader->judged_gaps; i < loader->past->gaps.count; i++)
		gaps[i].same_tables &= gaps[i].span.from >= time;
}

void watch_note_clock(struct loader *loader, const struct log_line *line)
{
	int64_t clock;

	if (log_line_clock(line, &clock))
		spans_add(&loader->repeats, (struct span){ clock, line->time, 0 });
}

void watch_note_reading(struct loader *loader)
{
	const struct gap *gap = watch_open_gap(loader->past);

	/* A round's last record may end a gap that is still listed as open, so ask again. */
	loader->judged_gaps = loader->past->gaps.count;
	if (gap) {
		struct observation observation;

		history_observe(loader->history, loader->now, &observation);
		loader->judged_gaps -= !observation.observed;
	}
}

void watch_note_read_back(struct loader *loader, int64_t since)
{
	const struct gap *gaps = loader->past->gaps.items;

	while (loader->judged_gaps < loader->past->gaps.count &&
	       gaps[loader->judged_gaps].span.until <= since)
		loader->judged_gaps++;
}

static struct standing_alarm *find_alarm(struct past *past, const json_t *alarm)
{
	bool warning = json_member_is(alarm, "severity", "warning");
	const char *kind = pool_text(&past->texts, json_member_text(alarm, "kind", ""));

	array_for_each(known, &past->alarms)
		if (known->kind == kind && known->warning == warning)
			return known;
	if (past->alarms.count == MAX_ALARM_KINDS)
		return past->alarms.items;
	push(&past->alarms, (struct standing_alarm){ .kind = kind, .warning = warning });
	return array_last(&past->alarms);
}

void watch_note_alarm(struct loader *loader, const json_t *alarm)
{
	struct past *past = loader->past;
	struct standing_alarm *standing = find_alarm(past, alarm);

	if (!standing->message || loader->now <= past->from) {
		standing->message = pool_text(&past->texts, json_member_text(alarm, "message", ""));
		standing->told = loader->now;
	}
	spans_add(&standing->spans, (struct span){ loader->now, FOREVER, 0 });
}

bool watch_is_about_holds(const json_t *record)
{
	return json_member_is(record, "kind", "frozen") ||
	       json_member_is(record, "kind", "rollback_incomplete");
}

bool watch_has_holds(const struct loader *loader)
{
	const char *key;
	json_t *alarm;

	json_object_foreach(replay_alarms(loader->replay), key, alarm)
		if (watch_is_about_holds(alarm))
			return true;
	return false;
}

void watch_review_alarms(struct loader *loader)
{
	const char *key;
	json_t *alarm;

	array_for_each(standing, &loader->past->alarms)
		spans_close(&standing->spans, loader->now);
	json_object_foreach(replay_alarms(loader->replay), key, alarm)
		watch_note_alarm(loader, alarm);
}

static void add_repeats(struct loader *loader)
{
	struct spans known = { 0 }, rest = { 0 };

	array_for_each(gap, &loader->past->gaps)
		spans_add(&known, gap->span);
	spans_tidy(&loader->repeats);
	spans_subtract(&loader->repeats, &known, &rest);
	array_for_each(span, &rest)
		push(&loader->past->gaps,
		     (struct gap){ .span = *span,
				   .causes = need(json_pack("{ss}", gap_kind_name(GAP_CLOCK),
							    HISTORY_CLOCK_GAP)) });
	array_free(&known);
	array_free(&rest);
	array_free(&loader->repeats);
}

void watch_finish(struct loader *loader)
{
	struct past *past = loader->past;

	add_repeats(loader);
	array_for_each(gap, &past->gaps) {
		bool read_after = (size_t)(gap - past->gaps.items) < loader->judged_gaps;

		gap->same_tables &= read_after && gap->span.until != FOREVER;
		gap->bridged = gap->same_tables &&
			       gap->span.until - gap->span.from <= past->request.max_gap;
		if (!gap->bridged)
			spans_add(&past->unwatched, gap->span);
	}
	spans_tidy(&past->unwatched);
}
