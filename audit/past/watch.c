/* SPDX-License-Identifier: BSD-2-Clause */
/* When nobody watched the fabric, and which alarms stood while somebody did. */
#include <string.h>

#include "audit/past/loader.h"
#include "lib/base/text.h"

#define MAX_ALARM_KINDS 64

struct gap *watch_open_gap(const struct past *past)
{
	size_t count = BUF_COUNT(&past->gaps, struct gap);
	struct gap *last = count ? &BUF_ITEMS(&past->gaps, struct gap)[count - 1] : NULL;

	return last && last->span.until == FOREVER ? last : NULL;
}

static void extend_gap(struct loader *loader, const struct observation *observation)
{
	struct gap *gap = watch_open_gap(loader->past);

	if (!gap) {
		gap = PUSH(&loader->past->gaps, struct gap);
		*gap = (struct gap){ .span = { loader->now, FOREVER, 0 },
				     .causes = need(json_object()),
				     .same_tables = true };
	}
	if (!json_object_get(gap->causes, observation->kind))
		need(json_with(gap->causes, observation->kind, json_string(observation->gap)));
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
	struct gap *gaps = BUF_ITEMS(&loader->past->gaps, struct gap);

	for (size_t i = loader->judged_gaps; i < BUF_COUNT(&loader->past->gaps, struct gap); i++)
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

	/* A round's last record can be the one that ends a gap, which shows only behind it. */
	loader->judged_gaps = BUF_COUNT(&loader->past->gaps, struct gap);
	if (gap) {
		struct observation observation;

		history_observe(loader->history, loader->now, &observation);
		loader->judged_gaps -= !observation.observed;
	}
}

void watch_note_read_back(struct loader *loader, int64_t since)
{
	const struct gap *gaps = BUF_ITEMS(&loader->past->gaps, struct gap);

	while (loader->judged_gaps < BUF_COUNT(&loader->past->gaps, struct gap) &&
	       gaps[loader->judged_gaps].span.until <= since)
		loader->judged_gaps++;
}

static struct standing_alarm *find_alarm(struct past *past, const json_t *alarm)
{
	bool warning = strcmp(json_member_text(alarm, "severity", ""), "warning") == 0;
	const char *kind = pool_text(&past->texts, json_member_text(alarm, "kind", ""));
	struct standing_alarm *added;

	FOR_EACH(struct standing_alarm, known, &past->alarms)
		if (known->kind == kind && known->warning == warning)
			return known;
	if (BUF_COUNT(&past->alarms, struct standing_alarm) == MAX_ALARM_KINDS)
		return BUF_ITEMS(&past->alarms, struct standing_alarm);
	added = PUSH(&past->alarms, struct standing_alarm);
	*added = (struct standing_alarm){ .kind = kind, .warning = warning };
	return added;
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

void watch_review_alarms(struct loader *loader)
{
	const char *key;
	json_t *alarm;

	FOR_EACH(struct standing_alarm, standing, &loader->past->alarms)
		spans_close(&standing->spans, loader->now);
	json_object_foreach(replay_alarms(loader->replay), key, alarm)
		watch_note_alarm(loader, alarm);
}

/* In the other kinds, what the log says of the two sides is itself in doubt. */
static bool can_bridge(json_t *causes)
{
	static const char *const kinds[] = { "stopped", "ended",      "silent",
					     "standby", "unwritable", "starting" };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		count += json_object_get(causes, kinds[i]) != NULL;
	return count == json_object_size(causes);
}

static void add_repeats(struct loader *loader)
{
	struct buf known = { 0 }, rest = { 0 };

	FOR_EACH(const struct gap, gap, &loader->past->gaps)
		spans_add(&known, gap->span);
	spans_tidy(&loader->repeats);
	spans_subtract(&loader->repeats, &known, &rest);
	FOR_EACH(const struct span, span, &rest)
		*PUSH(&loader->past->gaps, struct gap) = (struct gap){
			.span = *span, .causes = need(json_pack("{ss}", "clock", HISTORY_CLOCK_GAP))
		};
	buf_free(&known);
	buf_free(&rest);
	buf_free(&loader->repeats);
}

void watch_finish(struct loader *loader)
{
	struct past *past = loader->past;

	add_repeats(loader);
	FOR_EACH(struct gap, gap, &past->gaps) {
		bool read_after =
			(size_t)(gap - BUF_ITEMS(&past->gaps, struct gap)) < loader->judged_gaps;

		gap->same_tables &=
			read_after && gap->span.until != FOREVER && can_bridge(gap->causes);
		gap->bridged = gap->same_tables &&
			       gap->span.until - gap->span.from <= past->request.max_gap;
		if (!gap->bridged)
			spans_add(&past->unwatched, gap->span);
	}
	spans_tidy(&past->unwatched);
}
