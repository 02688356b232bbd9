/* SPDX-License-Identifier: BSD-2-Clause */
/* Rebuilds the policy, ports and alarms in force from snapshots and the changes after them. */
#include "audit/replay/state.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "audit/files.h"
#include "lib/base/text.h"

struct replay *replay_new(void)
{
	struct replay *replay = calloc(1, sizeof(*replay));

	if (!replay)
		return NULL;
	replay->alarms = json_object();
	replay->writer = json_object();
	if (replay->alarms && replay->writer)
		return replay;
	replay_free(replay);
	return NULL;
}

static void drop_incoming(struct replay *replay)
{
	json_decref(replay->snapshot);
	replay->snapshot = NULL;
	port_set_free(&replay->incoming);
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	drop_incoming(replay);
	port_set_free(&replay->set);
	for (size_t i = 0; i < RECENT_BUNDLES; i++)
		bundle_unref(replay->bundles[i]);
	json_decref(replay->alarms);
	json_decref(replay->writer);
	port_record_free(&replay->port);
	free(replay);
}

/* Takes `bundle`, which may be NULL. */
static void put_in_force(struct replay *replay, struct bundle *bundle)
{
	bundle_unref(replay->bundles[RECENT_BUNDLES - 1]);
	for (size_t i = RECENT_BUNDLES - 1; i > 0; i--)
		replay->bundles[i] = replay->bundles[i - 1];
	replay->bundles[0] = bundle;
	if (replay->set.view) {
		policy_unref(replay->set.view->policy);
		replay->set.view->policy = NULL;
	}
}

static int apply_policy(struct replay *replay, json_t *files)
{
	const char *wanted = json_member_text(files, "base", "");
	struct bundle *base = NULL, *bundle = NULL;
	int err = 0;

	for (size_t i = 0; i < RECENT_BUNDLES && !base; i++)
		if (replay->bundles[i] && strcmp(replay->bundles[i]->digest, wanted) == 0)
			base = replay->bundles[i];
	if (!json_is_null(files))
		err = files_from_json(files, base, &bundle);
	if (!err)
		put_in_force(replay, bundle);
	return err;
}

static int set_alarm(struct replay *replay, json_t *alarm, bool stands)
{
	struct buf key = { 0 };
	int err = 0;

	buf_printf(&key, "%s\n%s", json_member_text(alarm, "kind", ""),
		   json_member_text(alarm, "subject", ""));
	if (key.failed || (stands && json_object_set(replay->alarms, key.data, alarm)))
		err = -ENOMEM;
	else if (!stands)
		json_object_del(replay->alarms, key.data);
	buf_free(&key);
	return err;
}

static int apply_alarm(struct replay *replay, json_t *record)
{
	return set_alarm(replay, record, true);
}

static int apply_alarm_cleared(struct replay *replay, json_t *record)
{
	return set_alarm(replay, record, false);
}

static int finish_snapshot(struct replay *replay, int64_t time)
{
	json_t *snapshot = replay->snapshot, *alarm;
	int err = apply_policy(replay, json_object_get(snapshot, "policy"));
	size_t i;

	if (err)
		return err;
	port_set_free(&replay->set);
	replay->set = replay->incoming;
	replay->incoming = (struct port_set){ 0 };
	parse_u64(json_member_text(snapshot, "sm_guid", ""), &replay->set.view->sm_guid);
	json_object_clear(replay->alarms);
	json_array_foreach(json_object_get(snapshot, "alarms"), i, alarm)
		err = err ? err : apply_alarm(replay, alarm);
	replay_set_role(replay, snapshot, time);
	if (replay->set.view->port_count && !replay->not_master)
		replay->unswept = 0;
	else if (!replay->unswept)
		replay->unswept = time;
	replay->damaged = 0;
	/* A snapshot that was queued while the log was unwritable may be older than the loss. */
	if (time > replay->writable_again)
		replay->lost = 0;
	drop_incoming(replay);
	return err;
}

static int note_writer(struct replay *replay, json_t *record)
{
	static const char *const members[] = { "writer",  "site",    "sm_host",
					       "sm_guid", "version", "simulated" };

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		json_t *value = json_object_get(record, members[i]);

		if (value && !json_is_null(value) &&
		    json_object_set(replay->writer, members[i], value))
			return -ENOMEM;
	}
	return 0;
}

static int add_snapshot_ports(struct replay *replay, const struct log_line *line)
{
	size_t offset = 0;
	int got;

	while ((got = port_record_next(&replay->port, line, &offset)) > 0)
		if (port_set_take(&replay->incoming, &replay->port))
			return -ENOMEM;
	return got;
}

static int apply_snapshot_part(struct replay *replay, const struct log_line *line, json_t *record)
{
	int err;

	if (log_line_is(line, "snapshot")) {
		drop_incoming(replay);
		replay->snapshot = json_incref(record);
		err = port_set_init(&replay->incoming);
		err = err ? err : note_writer(replay, record);
	} else if (replay->snapshot) {
		err = add_snapshot_ports(replay, line);
	} else {
		return 0;
	}
	if (!err && (int64_t)replay->incoming.view->port_count ==
			    json_member_integer(replay->snapshot, "ports", -1))
		err = finish_snapshot(replay, line->time);
	if (err)
		drop_incoming(replay);
	return err;
}

static int apply_port(struct replay *replay, const struct log_line *line)
{
	int err = port_record_read(&replay->port, line);

	replay->has_port = !err;
	return err || !replay_has_state(replay) ? err : port_set_take(&replay->set, &replay->port);
}

static const struct change {
	const char *type;
	int (*apply)(struct replay *replay, json_t *record);
} changes[] = {
	{ "policy_accepted", apply_policy },
	{ "alarm", apply_alarm },
	{ "alarm_cleared", apply_alarm_cleared },
};

static int apply_change(struct replay *replay, const struct log_line *line, json_t *record)
{
	if (log_line_is(line, "snapshot") || log_line_is(line, "snapshot_ports"))
		return apply_snapshot_part(replay, line, record);
	if (port_event_of(line))
		return apply_port(replay, line);
	if (log_line_is(line, "start")) {
		json_object_clear(replay->writer);
		return note_writer(replay, record);
	}
	for (size_t i = 0; i < ARRAY_SIZE(changes) && replay_has_state(replay); i++)
		if (log_line_is(line, changes[i].type))
			return changes[i].apply(replay, record);
	return 0;
}

bool replay_needs_json(const struct log_line *line)
{
	return !port_event_of(line) && !log_line_is(line, "checkpoint");
}

const struct port_record *replay_port(const struct replay *replay)
{
	return replay->has_port ? &replay->port : NULL;
}

int replay_apply(struct replay *replay, const struct log_line *line, json_t *record)
{
	int err;

	replay->has_port = false;
	err = !record && replay_needs_json(line) ? -EINVAL : apply_change(replay, line, record);
	replay_watch(replay, line, record);
	if (replay_has_state(replay))
		replay->set.view->generation = line->generation;
	if (err)
		replay_note_damage(replay);
	return err == -ENOMEM ? err : 0;
}

void replay_note_damage(struct replay *replay)
{
	drop_incoming(replay);
	if (!replay->damaged)
		replay->damaged = replay->last_time ? replay->last_time : 1;
}

const struct view *replay_view(const struct replay *replay)
{
	return replay->set.view;
}

struct bundle *replay_bundle(const struct replay *replay)
{
	struct bundle *bundle = replay->bundles[0];

	return bundle && bundle->count ? bundle : NULL;
}

struct policy *replay_policy(struct replay *replay, struct diags *diags)
{
	struct bundle *bundle = replay_bundle(replay);
	struct view *view = replay->set.view;
	struct diags found = { 0 };

	if (view && view->policy)
		return view->policy;
	if (view)
		view->policy = bundle ? policy_compile(bundle, &found) : policy_closed();
	/* Warnings about a policy of the past are of no use now. */
	if (!view || !view->policy) {
		diags_merge(diags, &found);
		diag_error(diags, NOWHERE, "cannot rebuild the policy of that time from the log");
	}
	diags_free(&found);
	return view ? view->policy : NULL;
}

json_t *replay_alarms(const struct replay *replay)
{
	return replay->alarms;
}

json_t *replay_writer(const struct replay *replay)
{
	return replay->writer;
}
