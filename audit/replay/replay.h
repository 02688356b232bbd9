/* SPDX-License-Identifier: BSD-2-Clause */
/* What one subnet manager knew of the fabric, kept up to date record by record from its log. */
#ifndef IBTENANT_AUDIT_REPLAY_REPLAY_H
#define IBTENANT_AUDIT_REPLAY_REPLAY_H

#include "audit/epoch.h"
#include "audit/replay/port_record.h"

enum gap_kind {
	GAP_BEFORE_LOG,
	GAP_STOPPED,
	GAP_ENDED,
	GAP_SILENT,
	GAP_STANDBY,
	GAP_STARTING,
	GAP_UNWRITABLE,
	GAP_LOST,
	GAP_DAMAGED,
	GAP_CLOCK,
	GAP_FUTURE,
	GAP_TWO_MASTERS,
	GAP_NOT_GIVEN,
};

/* As JSON spells it: "before_log" for GAP_BEFORE_LOG, and so on. */
const char *gap_kind_name(enum gap_kind kind);
/* Whether the manager was away or not master, with nothing wrong in its log. */
bool gap_is_absence(enum gap_kind kind);

/* How far an answer can be trusted. */
struct observation {
	bool observed;   /* a master with a writable log was watching the fabric then */
	const char *gap; /* if not, static text that says why */
	int64_t since; /* when the gap began, or when the devices were last all read; 0 if never */
	enum gap_kind kind; /* with a gap only */
	uint64_t master;    /* with GAP_NOT_GIVEN: whose log would tell */
};

#define HISTORY_CLOCK_GAP "the clock was set back, so this time came twice"

struct replay;

struct replay *replay_new(void);
/* Accepts NULL. */
void replay_free(struct replay *replay);

/*
 * Applies a record; `record` is its JSON, or NULL if it has none. A record that makes no sense
 * counts as damage. Returns 0 or -ENOMEM.
 */
int replay_apply(struct replay *replay, const struct log_line *line, json_t *record);
/* Whether replay_apply() needs the JSON of such a line. */
bool replay_needs_json(const struct log_line *line);
/* What the last record said of a port, if it was about just one; else NULL. */
const struct port_record *replay_port(const struct replay *replay);
/* Nothing is known for sure from here to the next snapshot. */
void replay_note_damage(struct replay *replay);

/* Whether a whole snapshot has been applied. Until then the functions below give nothing. */
bool replay_has_state(const struct replay *replay);
bool replay_is_damaged(const struct replay *replay);
/*
 * The ports that are present, valid until the next record. It is cheap: `policy` is set only once
 * replay_policy() has been called for the policy in force.
 */
const struct view *replay_view(const struct replay *replay);
/* The policy in force, borrowed, and compiled on first use. NULL with an error in `diags`. */
struct policy *replay_policy(struct replay *replay, struct diags *diags);
/* Its files, borrowed; NULL when there never was a good policy. */
struct bundle *replay_bundle(const struct replay *replay);
bool replay_is_master(const struct replay *replay);
const struct epoch *replay_epoch(const struct replay *replay);
/* That epoch, and when this manager recorded it. */
struct claim replay_claim(const struct replay *replay);
/*
 * Whether another manager's claim is later than this one's, which has touched no port since. It may
 * still take itself for the master, as it does while it is paused.
 */
bool replay_is_deposed(const struct replay *replay, const struct claim *other);
/* The standing alarms as alarm_to_json() gives them: the values of a borrowed object. */
json_t *replay_alarms(const struct replay *replay);
/* Borrowed: "writer", "site", "sm_host", "sm_guid", "version" and "simulated", if recorded. */
json_t *replay_writer(const struct replay *replay);
/* Whether the writer of the last record had started, and not stopped. */
bool replay_is_running(const struct replay *replay);
/* The time of the last record that was written while watching the fabric; 0 for none. */
int64_t replay_last_watched(const struct replay *replay);

/*
 * Whether the fabric was watched at `time`, which is not before the last record applied.
 * `next` is the record after that. At the end of the log it is NULL, and `live` says whether the
 * writer is still at work; otherwise a run with no "stop" ended at its last record.
 */
struct observation replay_observe(const struct replay *replay, int64_t time,
				  const struct log_line *next, bool live);

#endif
