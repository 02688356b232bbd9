/* SPDX-License-Identifier: BSD-2-Clause */
/* Walks through the logs around a period, and hands each record to the part that follows it. */
#include "audit/loader/load.h"

#include <stdlib.h>

#include "audit/loader/loader.h"
#include "lib/base/text.h"

/* How long after the period a manager may watch without a read-back, before we stop waiting. */
#define LOOK_AHEAD DAY
#define LAPSE_MARGIN DAY

struct walk {
	struct loader loader;
	bool alarms_changed;
	bool read_after; /* every port has been read since the period ended */
	int64_t watched_after;
	int64_t stopped; /* since when no writer is running; 0 while one is */

	/* The fabric at the period's end, for past_load_with_view(). */
	bool view_is_due;
	struct view *view;
	struct observation observation;
	bool clock_set_back; /* after the view was taken */
};

static bool tells_nothing_new(json_t *writer, const json_t *known)
{
	const char *key;
	json_t *value;

	json_object_foreach(writer, key, value)
		if (!json_equal(value, json_object_get(known, key)))
			return false;
	return true;
}

static void note_writer(struct loader *loader, size_t log)
{
	json_t *writer = json_copy(replay_writer(history_replay(loader->history, log)));
	struct past *past = loader->past;

	need(json_with(writer, "log", json_integer((json_int_t)log)));
	for (size_t i = json_array_size(past->writers); writer && i--;) {
		json_t *known = json_array_get(past->writers, i);

		if (json_member_integer(known, "log", 0) != (int64_t)log)
			continue;
		if (loader->now <= past->from || tells_nothing_new(known, writer)) {
			json_array_remove(past->writers, i);
		} else if (tells_nothing_new(writer, known)) {
			json_decref(writer);
			writer = NULL;
		}
	}
	if (writer)
		need(json_append(past->writers, writer));
}

static void note_posture(struct past *past, json_t *record, int64_t time)
{
	size_t count = json_array_size(past->postures);

	if (time <= past->from)
		json_array_clear(past->postures);
	else if (count &&
		 json_equal(json_object_get(record, "checks"),
			    json_object_get(json_array_get(past->postures, count - 1), "checks")))
		json_array_remove(past->postures, count - 1);
	need(json_append(past->postures, json_incref(record)));
}

/* Posture is recorded when it changes and after each snapshot, so it may predate the walk. */
static void find_earlier_posture(struct loader *loader)
{
	const char *state_dir = loader->past->request.state_dirs[loader->log];
	struct log_reader *reader = NULL;
	struct log_line line;

	if (log_reader_open(state_dir, NULL, loader->now, 1, &reader))
		return;
	while (log_reader_next(reader, &line) > 0 && line.time <= loader->now) {
		json_t *record = log_line_is(&line, "posture") ? log_line_json(&line) : NULL;

		if (record)
			note_posture(loader->past, record, line.time);
		json_decref(record);
	}
	log_reader_close(reader);
}

static void take_bundle(struct loader *loader)
{
	bundle_unref(loader->next_bundle);
	loader->next_bundle = bundle_ref(replay_bundle(loader->replay));
}

/* Takes all that the followed master knows: after its snapshot, or when it has become master. */
static void take_state(struct loader *loader)
{
	loader->view = replay_view(loader->replay);
	take_bundle(loader);
	ports_take_view(loader);
	watch_review_alarms(loader);
}

/* Copies of a log are one manager's, so we keep to one until another goes on without it. */
static void follow_copies(struct loader *loader, struct history_event *event)
{
	if (history_in_step(loader->history, event->source, loader->log))
		event->source = loader->log;
	if (!history_continues(loader->history, event->source, loader->log))
		return;
	loader->logs[event->source] = loader->logs[loader->log];
	loader->logs[loader->log].running = false;
	loader->log = event->source;
	loader->replay = history_replay(loader->history, event->source);
	if (loader->view && !log_line_is(&event->line, "snapshot") &&
	    !log_line_is(&event->line, "snapshot_ports"))
		loader->view = replay_view(loader->replay);
	else
		loader->view = NULL;
}

/* If two are master at once, we follow the one that last changed or read a port. */
static bool is_followed(struct loader *loader, const struct history_event *event)
{
	struct replay *replay = history_replay(loader->history, event->source);
	struct claim claim = replay_claim(loader->replay);

	if (replay == loader->replay)
		return true;
	if (!replay_has_state(replay) || !replay_is_master(replay) ||
	    !(port_event_of(&event->line) || log_line_is(&event->line, "policy_accepted")) ||
	    generation_was_followed(&event->line, NULL) || replay_is_deposed(replay, &claim))
		return false;
	round_end(loader);
	loader->log = event->source;
	loader->replay = replay;
	loader->view = NULL;
	return true;
}

/* A reading that missed a port does not count, since that port's drift may be found later. */
static void take_read_back(struct walk *walk, const struct history_event *event)
{
	int64_t since;

	if (json_member_integer(event->record, "unread", 0) ||
	    !log_line_time(&event->line, event->record, "since", &since))
		return;
	watch_note_read_back(&walk->loader, since);
	walk->read_after |= since > walk->loader.past->to;
}

static void take_from_master(struct walk *walk, const struct history_event *event)
{
	struct loader *loader = &walk->loader;
	const struct log_line *line = &event->line;
	const struct view *view = replay_view(loader->replay);
	const struct port_record *port = replay_port(loader->replay);

	if (log_line_is(line, "policy_accepted")) {
		round_join(loader, event);
		loader->round.by_plugin =
			replay_is_running(loader->replay) && !generation_was_followed(line, NULL);
		take_bundle(loader);
	}
	/* A master that has only started knows no port yet, though all are still there. */
	if (view != loader->view && (view->port_count || loader->round.change)) {
		round_join(loader, event);
		take_state(loader);
	} else if (view != loader->view) {
		loader->view = NULL; /* it has been freed, and the next may get its address */
	}
	if (port && port->event == PORT_EVENT_DRIFT) {
		drift_take(loader, event);
	} else if (port) {
		round_join(loader, event);
		ports_take_record(loader, event);
	}
	if (event->record && watch_is_about_holds(event->record))
		ports_note_holds(loader);
	if (log_line_is(line, "stop") && json_member_is(event->record, "writer", "verify"))
		ports_note_reading(loader);
	else if (log_line_is(line, "alarm"))
		watch_note_alarm(loader, event->record);
	else if (log_line_is(line, "alarm_cleared"))
		walk->alarms_changed = true;
	else if (log_line_is(line, "verified"))
		take_read_back(walk, event);
	else if (log_line_is(line, "qos") && json_member_is(event->record, "action", "drift"))
		drift_take_qos(loader, event);
}

static void take_event(struct walk *walk, const struct history_event *event)
{
	struct loader *loader = &walk->loader;
	struct replay *replay = history_replay(loader->history, event->source);
	struct log_state *log = &loader->logs[event->source];
	const struct log_line *line = &event->line;
	bool followed = is_followed(loader, event), in_period = line->time <= loader->past->to;
	bool leads = followed && replay_has_state(replay) && replay_is_master(replay);

	if (followed) {
		watch_note_clock(loader, line);
		round_consider(loader, event);
	}
	if (leads)
		take_from_master(walk, event);
	else if (followed)
		loader->view = NULL;
	if (event->record && !(leads && log_line_is(line, "policy_accepted")))
		changes_note(loader, event);
	if (log_line_is(line, "policy_accepted"))
		log->policy_time = line->time;
	if (in_period && (log_line_is(line, "start") || log_line_is(line, "snapshot")))
		note_writer(loader, event->source);
	if (in_period && followed && log_line_is(line, "posture") && event->record)
		note_posture(loader->past, event->record, line->time);
	if (in_period && followed)
		loader->past->generation = line->generation;
	log->running = replay_is_running(replay);
	log->last_time = line->time;
}

/* What comes after the period can change what is known of it. */
static bool has_read_enough(const struct walk *walk)
{
	const struct loader *loader = &walk->loader;
	const struct past *past = loader->past;
	bool settled = walk->read_after && loader->judged_gaps == past->gaps.count;

	if (loader->now <= past->to || loader->round.change || watch_open_gap(past) ||
	    (!settled && walk->watched_after <= LOOK_AHEAD))
		return false;
	return !past->request.follow_lapses || loader->now - past->to > LAPSE_MARGIN ||
	       !statements_are_lapsed(past);
}

/*
 * Without a start, the period begins when the fabric is first watched. By a slow clock, a standby's
 * log may begin before its master's.
 */
static void find_start(struct loader *loader, int64_t next)
{
	struct observation observation;

	history_observe(loader->history, next - 1, &observation);
	if (!observation.observed && observation.kind == GAP_STANDBY &&
	    clocks_are_shared(history_clocks(loader->history)))
		return;
	if (observation.observed ||
	    (observation.kind != GAP_BEFORE_LOG && observation.kind != GAP_STARTING))
		loader->past->from = loader->now;
}

static void pass_time(struct walk *walk, int64_t next)
{
	struct loader *loader = &walk->loader;
	int64_t before = loader->now;

	if (loader->past->from == FOREVER && next > before && before <= loader->past->to)
		find_start(loader, next);
	watch_pass_time(loader, next);
	if (before > loader->past->to && !watch_open_gap(loader->past))
		walk->watched_after += loader->now - before;
}

static void note_stop(struct walk *walk, const struct history_event *event)
{
	const struct loader *loader = &walk->loader;
	bool running = false;

	for (size_t i = 0; i < loader->past->request.count; i++)
		running |= loader->logs[i].running &&
			   replay_is_master(history_replay(loader->history, i));
	if (running)
		walk->stopped = 0;
	else if (log_line_is(&event->line, "stop") && event->source == loader->log)
		walk->stopped = event->line.time;
}

static void take_view(struct walk *walk)
{
	const struct loader *loader = &walk->loader;
	struct diags ignored = { 0 };
	size_t source;

	if (!walk->view_is_due)
		return;
	walk->view_is_due = false;
	source = history_observe(loader->history, loader->past->to, &walk->observation);
	walk->view = history_view(loader->history, source, &ignored);
	diags_free(&ignored);
}

/* history_at() reads less than this walk, so in these cases only it can say what it would find. */
static bool view_is_in_doubt(const struct walk *walk)
{
	return walk->clock_set_back || walk->loader.past->damage.errors ||
	       history_has_rotated(walk->loader.history);
}

static int walk_logs(struct walk *walk)
{
	struct loader *loader = &walk->loader;
	struct history_event event;
	int64_t next, clock;
	int got = 0;

	while (got >= 0 && (next = history_next_time(loader->history)) != INT64_MAX &&
	       !has_read_enough(walk)) {
		/* Thousands of alarms can end together, so they are looked at once. */
		if (walk->alarms_changed && next - loader->now > MILLISECOND) {
			watch_review_alarms(loader);
			walk->alarms_changed = false;
		}
		if (next > loader->past->to)
			take_view(walk);
		pass_time(walk, next);
		got = history_next(loader->history, next, &event, loader->diags);
		if (got > 0) {
			follow_copies(loader, &event);
			take_event(walk, &event);
			note_stop(walk, &event);
			walk->clock_set_back |= walk->view && log_line_clock(&event.line, &clock);
		}
	}
	take_view(walk);
	round_end(loader);
	if (walk->alarms_changed)
		watch_review_alarms(loader);
	return got < 0 ? got : 0;
}

/*
 * Without an end, the period ends with the logs, or where the last master was stopped. A period
 * that starts after that runs until now.
 */
static void find_end(struct walk *walk)
{
	struct loader *loader = &walk->loader;
	struct past *past = loader->past;
	int64_t present = clock_wall();
	int64_t end = walk->stopped ? walk->stopped - 1 : loader->now;

	if (past->to == INT64_MAX && (past->from == FOREVER || past->from <= end))
		past->to = end;
	else if (past->to > present && past->to > loader->now)
		past->to = present > loader->now ? present : loader->now;
	if (past->from == FOREVER)
		past->from = past->to;
	if (past->to < past->from)
		past->to = past->from;
	if (history_next_time(loader->history) == INT64_MAX)
		watch_pass_time(loader, past->to + 1);
}

static void begin(struct loader *loader)
{
	const struct past_request *request = &loader->past->request;
	struct observation observation;
	struct history_event first = { .line = { .time = loader->now, .type = "snapshot" } };

	loader->logs = need(calloc(request->count, sizeof(*loader->logs)));
	loader->granted_in = need(calloc((size_t)UINT16_MAX + 1, sizeof(*loader->granted_in)));
	loader->log = first.source = history_observe(loader->history, loader->now, &observation);
	loader->replay = history_replay(loader->history, loader->log);
	for (size_t i = 0; i < request->count; i++) {
		const struct replay *replay = history_replay(loader->history, i);

		loader->logs[i].running = replay_is_running(replay);
		loader->logs[i].last_time = loader->now;
		if (!replay_has_state(replay))
			continue;
		note_writer(loader, i);
		if (replay_epoch(replay)->history &&
		    replay_view(replay)->generation > loader->first_generation)
			loader->first_generation = replay_view(replay)->generation;
	}
	if (!replay_has_state(loader->replay))
		return;
	loader->past->generation = replay_view(loader->replay)->generation;
	first.record = need(json_object());
	round_join(loader, &first);
	json_decref(first.record);
	take_state(loader);
	round_end(loader);
	if (request->follow_lapses)
		find_earlier_posture(loader);
}

static void free_loader(struct loader *loader)
{
	history_close(loader->history);
	free(loader->logs);
	free(loader->granted_in);
	array_free(&loader->round.ports);
	array_free(&loader->ports);
	array_free(&loader->suspended);
	pool_free(&loader->port_pool);
	pool_free(&loader->names);
	pool_free(&loader->generations);
	pool_free(&loader->statements);
	bundle_unref(loader->bundle);
	bundle_unref(loader->next_bundle);
	policy_unref(loader->policy);
}

static struct past *past_new(const struct past_request *request)
{
	struct past *past = need(calloc(1, sizeof(*past)));

	past->request = *request;
	past->from = request->from == INT64_MIN ? FOREVER : request->from;
	past->to = request->to;
	past->arena = need(arena_new());
	past->key_uses = need(calloc(PKEY_COUNT, sizeof(*past->key_uses)));
	past->writers = need(json_array());
	past->postures = need(json_array());
	return past;
}

/* Far enough back that a gap which began before then is too long to bridge. */
static int64_t first_time(const struct past_request *request)
{
	if (request->from == INT64_MIN)
		return INT64_MIN;
	return request->from - request->max_gap - (request->follow_lapses ? LAPSE_MARGIN : MINUTE);
}

static struct past *load(struct walk *walk, const struct past_request *request)
{
	struct loader *loader = &walk->loader;
	struct past *past;
	int err;

	loader->now = first_time(request);
	loader->history =
		history_open(request->state_dirs, request->count, loader->now, loader->diags);
	if (!loader->history)
		return NULL;
	past = loader->past = past_new(request);
	if (loader->now == INT64_MIN) {
		loader->now = history_next_time(loader->history);
		loader->now = loader->now < request->to ? loader->now : request->to;
		loader->now = loader->now == INT64_MAX ? 1 : loader->now;
	}
	begin(loader);
	err = walk_logs(walk);
	find_end(walk);
	clocks_explain(history_clocks(loader->history), past->from, past->to, loader->diags);
	watch_finish(loader);
	parties_finish(loader);
	statements_finish(past);
	if (!err)
		history_finish(loader->history, past->to, &walk->observation, &past->damage);
	if (err || view_is_in_doubt(walk)) {
		view_free(walk->view);
		walk->view = NULL;
	}
	free_loader(loader);
	if (!err)
		return past;
	past_free(past);
	return NULL;
}

struct past *past_load(const struct past_request *request, struct diags *diags)
{
	return load(&(struct walk){ .loader.diags = diags }, request);
}

struct past *past_load_with_view(const struct past_request *request, struct view **view,
				 struct observation *observation, struct diags *diags)
{
	struct walk walk = { .loader.diags = diags, .view_is_due = true };
	struct past *past = load(&walk, request);

	*view = walk.view;
	*observation = walk.observation;
	if (past && !*view)
		*view = history_at(request->state_dirs, request->count, request->to, observation,
				   diags);
	if (*view)
		return past;
	past_free(past);
	return NULL;
}
