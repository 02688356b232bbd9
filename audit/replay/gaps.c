/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells from a log's records when its subnet manager was watching the fabric, and when not. */
#include "audit/replay/state.h"

#include <string.h>

#include "lib/base/text.h"

/* A writer at work signs a checkpoint every ten minutes. */
#define LONGEST_SILENCE (1800 * SECOND)

bool replay_has_state(const struct replay *replay)
{
	return replay->set.view != NULL;
}

static void begin(int64_t *condition, int64_t time)
{
	if (!*condition)
		*condition = time;
}

void replay_set_role(struct replay *replay, const json_t *record, int64_t time)
{
	const char *role = json_member_text(record, "role", "");

	if (strcmp(role, "master") == 0) {
		replay->role = LOGGED_MASTER;
		replay->not_master = 0;
		return;
	}
	replay->role = strcmp(role, "standby") == 0 ? LOGGED_STANDBY : LOGGED_DISCOVERING;
	begin(&replay->not_master, time);
	begin(&replay->unswept, time);
}

static void note_gap(struct replay *replay, const struct log_line *line, const json_t *record)
{
	replay->unwritable = line->time;
	if (!log_line_time(line, record, "until", &replay->writable_again))
		replay->writable_again = line->time;
	if (json_member_integer(record, "lost", 0))
		begin(&replay->lost, line->time);
}

static void note_verified(struct replay *replay, const struct log_line *line, const json_t *record)
{
	if (!json_member_integer(record, "unread", 0))
		log_line_time(line, record, "since", &replay->last_verified);
}

static void note_epoch(struct replay *replay, const struct log_line *line)
{
	struct epoch before = replay->epoch;

	if (epoch_follow(&replay->epoch, line) && epoch_compare(&before, &replay->epoch))
		replay->epoch_since = line->time;
	if (port_event_of(line) && !log_line_is(line, "snapshot_ports"))
		replay->last_port_record = line->time;
}

/* The records that waited out a gap keep their times, but the writer lived to its end. */
static int64_t last_sign_of_life(const struct replay *replay)
{
	return replay->writable_again > replay->last_time ? replay->writable_again :
							    replay->last_time;
}

void replay_watch(struct replay *replay, const struct log_line *line, const json_t *record)
{
	bool is_outcome = log_line_is(line, "outcome"), is_verified = log_line_is(line, "verified");
	int64_t clock;

	if (log_line_is(line, "opened") && !replay->stopped) {
		begin(&replay->ended, replay->last_time ? last_sign_of_life(replay) : line->time);
	} else if (log_line_is(line, "start")) {
		replay->stopped = replay->ended = 0;
		replay->unswept = line->time;
		replay->by_verify = json_member_is(record, "writer", "verify");
	} else if (log_line_is(line, "stop")) {
		replay->stopped = line->time;
		replay->by_verify = json_member_is(record, "writer", "verify");
	} else if (log_line_is(line, "role")) {
		replay_set_role(replay, record, line->time);
	} else if (log_line_is(line, "gap")) {
		note_gap(replay, line, record);
	} else if (is_verified) {
		note_verified(replay, line, record);
	}
	note_epoch(replay, line);
	if ((is_outcome || is_verified) && !replay->not_master)
		replay->unswept = 0;
	replay->last_time = line->time;
	replay->clock_behind = log_line_clock(line, &clock);
	if (replay_has_state(replay) && !replay->stopped && !replay->ended && !replay->unswept)
		replay->last_watched = line->time;
}

const char *gap_kind_name(enum gap_kind kind)
{
	static const char *const names[] = {
		[GAP_BEFORE_LOG] = "before_log", [GAP_STOPPED] = "stopped",
		[GAP_ENDED] = "ended",           [GAP_SILENT] = "silent",
		[GAP_STANDBY] = "standby",       [GAP_STARTING] = "starting",
		[GAP_UNWRITABLE] = "unwritable", [GAP_LOST] = "lost",
		[GAP_DAMAGED] = "damaged",       [GAP_CLOCK] = "clock",
		[GAP_FUTURE] = "future",         [GAP_TWO_MASTERS] = "two_masters",
		[GAP_NOT_GIVEN] = "not_given",
	};

	return names[kind];
}

bool gap_is_absence(enum gap_kind kind)
{
	return kind == GAP_STOPPED || kind == GAP_ENDED || kind == GAP_SILENT ||
	       kind == GAP_STANDBY || kind == GAP_STARTING;
}

static struct observation gap(enum gap_kind kind, const char *why, int64_t since)
{
	return (struct observation){ .kind = kind, .gap = why, .since = since };
}

static struct observation observe_run(const struct replay *replay, int64_t time,
				      const struct log_line *next, bool live)
{
	bool is_last = next ? log_line_is(next, "opened") : !live;
	int64_t last = last_sign_of_life(replay);

	if (replay->by_verify && (replay->stopped || replay->unswept))
		return gap(GAP_STOPPED, "no run of verify was under way",
			   replay->stopped ? replay->stopped : replay->unswept);
	if (replay->stopped)
		return gap(GAP_STOPPED, "the subnet manager was stopped", replay->stopped);
	if (!replay->ended && time < replay->writable_again)
		return gap(GAP_UNWRITABLE, "the log could not be written", replay->unwritable);
	if (replay->ended || (is_last && time > last))
		return gap(GAP_ENDED, "the subnet manager was down, or its log ends here",
			   replay->ended ? replay->ended : last);
	if (!next && time > last && time > clock_wall())
		return gap(GAP_FUTURE, "that time has not come yet", clock_wall());
	if (time > last && (next ? next->time : time) - last > LONGEST_SILENCE)
		return gap(GAP_SILENT,
			   "the log is silent: the subnet manager hung, or the clock jumped ahead",
			   last);
	return (struct observation){ .observed = true, .since = replay->last_verified };
}

struct observation replay_observe(const struct replay *replay, int64_t time,
				  const struct log_line *next, bool live)
{
	struct observation run = observe_run(replay, time, next, live);

	if (replay->damaged)
		return gap(GAP_DAMAGED, "the log is damaged", replay->damaged);
	if (!replay_has_state(replay))
		return gap(GAP_BEFORE_LOG, "the log had not begun", 0);
	if (!run.observed)
		return run;
	if (replay->lost)
		return gap(GAP_LOST, "records were lost while the log could not be written",
			   replay->lost);
	if (replay->role == LOGGED_STANDBY)
		return gap(GAP_STANDBY, "the subnet manager was a standby", replay->not_master);
	if (replay->unswept)
		return gap(GAP_STARTING, "the subnet manager had not yet read the fabric",
			   replay->unswept);
	if (replay->clock_behind && time == replay->last_time)
		return gap(GAP_CLOCK, HISTORY_CLOCK_GAP, replay->last_time);
	return run;
}

bool replay_is_damaged(const struct replay *replay)
{
	return replay->damaged != 0;
}

bool replay_is_master(const struct replay *replay)
{
	return replay->role == LOGGED_MASTER;
}

const struct epoch *replay_epoch(const struct replay *replay)
{
	return &replay->epoch;
}

struct claim replay_claim(const struct replay *replay)
{
	return (struct claim){ replay->epoch, replay->epoch_since };
}

bool replay_is_deposed(const struct replay *replay, const struct claim *other)
{
	int order = epoch_compare(&replay->epoch, &other->epoch);

	return other->epoch.own && replay->epoch.history == other->epoch.history &&
	       (order < 0 || (order == 0 && !replay->epoch.own)) &&
	       replay->last_port_record < other->since;
}

bool replay_is_running(const struct replay *replay)
{
	return replay->last_time && !replay->stopped && !replay->ended;
}

int64_t replay_last_watched(const struct replay *replay)
{
	return replay->last_watched;
}
