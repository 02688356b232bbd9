/* SPDX-License-Identifier: BSD-2-Clause */
/* What the parts of the replayer share. Not for other code. */
#ifndef IBTENANT_AUDIT_REPLAY_STATE_H
#define IBTENANT_AUDIT_REPLAY_STATE_H

#include "audit/replay/replay.h"
#include "lib/base/array.h"

/* A change builds on the policy in force, which need not be the last one recorded. */
#define RECENT_BUNDLES 4

/* A view whose ports can come and go. What they pointed to is freed with it, at a snapshot. */
struct port_set {
	struct view *view;
	struct ARRAY_OF(struct view_port) ports; /* the view points to these */
};

enum logged_role {
	LOGGED_DISCOVERING,
	LOGGED_STANDBY,
	LOGGED_MASTER,
};

struct replay {
	struct port_set set;
	struct bundle *bundles[RECENT_BUNDLES]; /* the one in force first */
	json_t *alarms;
	enum logged_role role;
	json_t *writer;
	struct port_record port; /* of the last record, if `has_port` */
	bool has_port;

	/* A snapshot takes effect with its last part. */
	json_t *snapshot;
	struct port_set incoming;

	struct epoch epoch;
	int64_t epoch_since;

	int64_t last_time;
	int64_t last_port_record; /* other than in a snapshot */
	int64_t last_watched;
	int64_t last_verified;
	bool clock_behind;
	bool by_verify; /* the last run was one of `verify --record`, not of the plugin */
	/* Each is the time at which the condition began, and 0 while it does not hold. */
	int64_t stopped;
	int64_t ended;
	int64_t not_master;
	int64_t unswept;
	int64_t damaged;
	int64_t lost;
	int64_t unwritable;
	int64_t writable_again;
};

/* These return 0 or -ENOMEM. */
int port_set_init(struct port_set *set);
void port_set_free(struct port_set *set);
int port_set_take(struct port_set *set, const struct port_record *record);

/* Follows runs, roles and gaps. Called for each record, after it was applied. */
void replay_watch(struct replay *replay, const struct log_line *line, const json_t *record);
void replay_set_role(struct replay *replay, const json_t *record, int64_t time);

#endif
