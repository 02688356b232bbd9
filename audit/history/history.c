/* SPDX-License-Identifier: BSD-2-Clause */
/* Walks through the audit logs of one or more state folders together. */
#include "audit/history/history.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "audit/history/missing.h"
#include "lib/log/files.h"

/* Through `prev`, this stands for a record and all before it. `seq` is 0 for none. */
struct place_in_chain {
	uint64_t seq;
	int64_t time;
	char prev[sizeof(LOG_NO_HASH) - 1];
};

struct log_source {
	const char *state_dir;
	const struct clocks *clocks;
	size_t number;
	struct log_reader *reader;
	struct replay *replay;
	bool live;
	bool has_next;
	bool rotated; /* the reader has gone from one file into another */
	struct log_line next;
	struct place_in_chain last;            /* of the last record applied */
	const struct log_source *continued_by; /* a copy that has gone on from there */
	uint64_t breaks;                       /* those that the replay has been told of */
	/* Reading ahead takes the line away, so events are given a copy. */
	struct buf text;
};

struct history {
	json_t *record;
	struct clocks *clocks;
	struct missing_logs *missing;
	size_t count;
	struct log_source sources[];
};

static int fail(const struct log_source *source, int err, struct diags *diags)
{
	char text[128];

	diag_error(diags, NOWHERE, "cannot read the audit log in %s: %s", source->state_dir,
		   strerror_r(-err, text, sizeof(text)));
	return err;
}

void history_report_no_log(const char *state_dir, struct diags *diags)
{
	diag_error(diags, NOWHERE,
		   "there is no audit log in %s: name the subnet manager's state folder, or a "
		   "copy of it, with --state",
		   state_dir);
}

static int read_line(struct log_source *source)
{
	int64_t previous = source->next.time;
	int got = log_reader_next(source->reader, &source->next);

	if (got > 0)
		clocks_place_line(source->clocks, source->number, previous, &source->next);
	return got;
}

static int read_ahead(struct log_source *source)
{
	uint64_t file = log_reader_file(source->reader);
	int got = read_line(source);

	source->rotated |= source->has_next && log_reader_file(source->reader) != file;
	source->has_next = got > 0;
	if (log_reader_breaks(source->reader) != source->breaks) {
		source->breaks = log_reader_breaks(source->reader);
		replay_note_damage(source->replay);
	}
	return got < 0 ? got : 0;
}

static int apply_next(struct log_source *source, const struct log_line *line, json_t *record)
{
	int err = replay_apply(source->replay, line, record);

	source->last.seq = line->seq;
	source->last.time = line->time - line->shift;
	memcpy(source->last.prev, line->prev, sizeof(source->last.prev));
	source->continued_by = NULL;
	return err ? err : read_ahead(source);
}

static int replay_until(struct log_source *source, int64_t time)
{
	int err = read_ahead(source);

	while (!err && source->has_next && source->next.time <= time) {
		const struct log_line *line = &source->next;
		json_t *record = replay_needs_json(line) ? log_line_json(line) : NULL;

		err = apply_next(source, line, record);
		json_decref(record);
	}
	return err;
}

static void close_source(struct log_source *source)
{
	log_reader_close(source->reader);
	replay_free(source->replay);
	buf_free(&source->text);
	*source = (struct log_source){ .state_dir = source->state_dir,
				       .clocks = source->clocks,
				       .number = source->number };
}

/* A file's snapshot comes a little after its start, so now and then it takes the file before. */
static int open_source(struct log_source *source, int64_t time)
{
	for (size_t back = 0;; back = 2 * back + 1) {
		int err;

		source->live = log_is_current(source->state_dir);
		source->replay = replay_new();
		if (!source->replay)
			return -ENOMEM;
		err = log_reader_open(source->state_dir, NULL, time, back, &source->reader);
		if (!err)
			err = replay_until(source, time);
		if (err || replay_has_state(source->replay) || log_reader_is_whole(source->reader))
			return err;
		close_source(source);
	}
}

static bool is_empty(const struct log_source *source)
{
	return !log_reader_file(source->reader) && !source->breaks;
}

struct history *history_open(const char *const *state_dirs, size_t count, int64_t from,
			     struct diags *diags)
{
	struct history *history = calloc(1, sizeof(*history) + count * sizeof(struct log_source));

	if (!history) {
		diag_no_memory(diags);
		return NULL;
	}
	history->count = count;
	history->clocks = clocks_compare(state_dirs, count);
	history->missing = missing_logs_find(state_dirs, count);
	for (size_t i = 0; i < count; i++) {
		struct log_source *source = &history->sources[i];
		int err;

		source->state_dir = state_dirs[i];
		source->clocks = history->clocks;
		source->number = i;
		err = open_source(source, from);
		if (err)
			fail(source, err, diags);
		else if (is_empty(source))
			history_report_no_log(source->state_dir, diags);
		else
			continue;
		history_close(history);
		return NULL;
	}
	return history;
}

void history_close(struct history *history)
{
	if (!history)
		return;
	for (size_t i = 0; i < history->count; i++)
		close_source(&history->sources[i]);
	json_decref(history->record);
	clocks_free(history->clocks);
	missing_logs_free(history->missing);
	free(history);
}

/* `count` when all have ended. */
static size_t earliest_source(const struct history *history)
{
	const struct log_source *sources = history->sources;
	size_t best = history->count;

	for (size_t i = 0; i < history->count; i++)
		if (sources[i].has_next &&
		    (best == history->count || sources[i].next.time < sources[best].next.time))
			best = i;
	return best;
}

int64_t history_next_time(const struct history *history)
{
	size_t next = earliest_source(history);

	return next < history->count ? history->sources[next].next.time : INT64_MAX;
}

static bool are_in_step(const struct log_source *a, const struct log_source *b)
{
	return a->last.seq && a->last.seq == b->last.seq && a->last.time == b->last.time &&
	       memcmp(a->last.prev, b->last.prev, sizeof(a->last.prev)) == 0;
}

static bool comes_next(const struct log_source *source, const struct log_line *line)
{
	return source->has_next && source->next.seq == line->seq &&
	       source->next.length == line->length &&
	       memcmp(source->next.text, line->text, line->length) == 0;
}

/* Applies the event to every log that has it. */
static int apply_event(struct history *history, const struct history_event *event,
		       struct diags *diags)
{
	const struct log_source *origin = &history->sources[event->source];

	for (size_t i = 0; i < history->count; i++)
		if (i != event->source && are_in_step(&history->sources[i], origin))
			history->sources[i].continued_by = origin;
	for (size_t i = 0; i < history->count; i++) {
		struct log_source *source = &history->sources[i];
		int err = 0;

		if (source == origin || comes_next(source, &event->line))
			err = apply_next(source, &event->line, event->record);
		if (err)
			return fail(source, err, diags);
	}
	return 1;
}

int history_next(struct history *history, int64_t until, struct history_event *event,
		 struct diags *diags)
{
	struct log_source *source;

	event->source = earliest_source(history);
	if (event->source == history->count || history->sources[event->source].next.time > until)
		return 0;
	source = &history->sources[event->source];
	buf_reset(&source->text);
	buf_add(&source->text, source->next.text, source->next.length);
	if (source->text.failed)
		return diag_no_memory(diags);
	event->line = source->next;
	event->line.text = source->text.data;
	event->line.prev = source->text.data + (source->next.prev - source->next.text);
	json_decref(history->record);
	event->record = history->record =
		replay_needs_json(&event->line) ? log_line_json(&event->line) : NULL;
	return apply_event(history, event, diags);
}

bool history_in_step(const struct history *history, size_t source, size_t other)
{
	return are_in_step(&history->sources[source], &history->sources[other]);
}

bool history_continues(const struct history *history, size_t source, size_t other)
{
	return history->sources[other].continued_by == &history->sources[source];
}

static struct observation observe(const struct log_source *source, int64_t time)
{
	return replay_observe(source->replay, time, source->has_next ? &source->next : NULL,
			      source->live);
}

static bool knows_better(const struct replay *replay, const struct replay *other)
{
	if (replay_has_state(replay) != replay_has_state(other))
		return replay_has_state(replay);
	return replay_last_watched(replay) > replay_last_watched(other);
}

static bool has_deposed(const struct log_source *source, const struct log_source *other)
{
	struct claim claim = replay_claim(source->replay);

	return (claim.epoch.own ||
		clocks_await_claim(source->clocks, source->number, source->last.time, &claim)) &&
	       replay_is_deposed(other->replay, &claim);
}

size_t history_observe(const struct history *history, int64_t time, struct observation *observation)
{
	const struct log_source *sources = history->sources;
	bool two_masters = false;
	size_t best = 0;

	*observation = observe(&sources[0], time);
	for (size_t i = 1; i < history->count; i++) {
		struct observation other = observe(&sources[i], time);

		if (other.observed && observation->observed) {
			if (has_deposed(&sources[best], &sources[i]))
				continue;
			if (has_deposed(&sources[i], &sources[best]))
				observation->observed = false;
			else
				two_masters |= !are_in_step(&sources[i], &sources[best]);
		}
		if (other.observed == observation->observed ?
			    knows_better(sources[i].replay, sources[best].replay) :
			    other.observed) {
			best = i;
			*observation = other;
		}
	}
	if (two_masters)
		*observation = (struct observation){
			.kind = GAP_TWO_MASTERS,
			.gap = "two subnet managers each took itself for the master",
			.since = replay_last_watched(sources[best].replay),
		};
	if (replay_epoch(sources[best].replay)->history)
		missing_logs_explain(history->missing, time, observation);
	return best;
}

struct replay *history_replay(const struct history *history, size_t source)
{
	return history->sources[source].replay;
}

struct log_reader *history_reader(const struct history *history, size_t source)
{
	return history->sources[source].reader;
}

const struct clocks *history_clocks(const struct history *history)
{
	return history->clocks;
}

bool history_has_rotated(const struct history *history)
{
	for (size_t i = 0; i < history->count; i++)
		if (history->sources[i].rotated)
			return true;
	return false;
}

static void report_damage(const struct log_source *source, struct diags *diags)
{
	const struct log_verdict *verdict = log_reader_verdict(source->reader);

	diag_error(diags, NOWHERE,
		   "the audit log in %s is damaged around that time, so no answer is safe: %s; "
		   "run `ibtenant audit verify`, and ask again of a good copy",
		   source->state_dir,
		   verdict->finding_count ? verdict->findings[0].message :
					    "a record makes no sense");
}

static void note_repeat(const struct log_line *line, int64_t time, struct observation *observation)
{
	int64_t clock;

	if (observation->observed && log_line_clock(line, &clock) && clock <= time)
		*observation = (struct observation){ .kind = GAP_CLOCK,
						     .gap = HISTORY_CLOCK_GAP,
						     .since = clock };
}

/* Looks through the rest of the file for a record that was written when the clock read earlier. */
static void find_repeat(struct log_source *source, int64_t time, struct observation *observation)
{
	uint64_t file = log_reader_file(source->reader);

	while (observation->observed && source->has_next &&
	       log_reader_file(source->reader) == file) {
		note_repeat(&source->next, time, observation);
		source->has_next = read_line(source) > 0;
	}
}

static bool finish_source(struct log_source *source, int64_t time, struct observation *observation,
			  struct diags *diags)
{
	int err = 0;

	while (!err && source->has_next && !log_line_is_sealed(&source->next)) {
		note_repeat(&source->next, time, observation);
		err = read_ahead(source);
	}
	if (err)
		return !fail(source, err, diags);
	log_reader_stop(source->reader);
	if (log_reader_breaks(source->reader) || replay_is_damaged(source->replay)) {
		report_damage(source, diags);
		return false;
	}
	find_repeat(source, time, observation);
	return true;
}

bool history_finish(struct history *history, int64_t time, struct observation *observation,
		    struct diags *diags)
{
	bool safe = true;

	for (size_t i = 0; i < history->count; i++)
		safe &= finish_source(&history->sources[i], time, observation, diags);
	return safe;
}
