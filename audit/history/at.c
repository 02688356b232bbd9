/* SPDX-License-Identifier: BSD-2-Clause */
/* The fabric at one moment of the past. */
#include "audit/history/history.h"

#include <errno.h>

#include "audit/history/missing.h"

static int64_t first_time(struct history *history, size_t count)
{
	int64_t first = INT64_MAX;

	for (size_t i = 0; i < count; i++) {
		const struct log_verdict *verdict = log_reader_verdict(history_reader(history, i));

		if (verdict->records && verdict->first_time < first)
			first = verdict->first_time;
	}
	return first;
}

static void report_too_early(int64_t time, int64_t first, struct diags *diags)
{
	char asked[TIME_TEXT_SIZE], began[TIME_TEXT_SIZE];

	time_format(asked, time);
	if (first > time && first != INT64_MAX)
		diag_error(diags, NOWHERE,
			   "%s is before the audit log began, at %s: ask about a later time", asked,
			   time_format(began, first));
	else
		diag_error(diags, NOWHERE,
			   "%s is before the audit log began to describe the fabric: ask about a "
			   "later time",
			   asked);
}

struct history *history_open_at(const char *const *state_dirs, size_t count, int64_t time,
				size_t *source, struct observation *observation,
				struct diags *diags)
{
	struct history *history = history_open(state_dirs, count, time, diags);

	if (!history)
		return NULL;
	*source = history_observe(history, time, observation);
	missing_logs_warn(observation, diags);
	if (history_finish(history, time, observation, diags)) {
		if (replay_has_state(history_replay(history, *source)))
			return history;
		report_too_early(time, first_time(history, count), diags);
	}
	history_close(history);
	return NULL;
}

static int copy_port(struct arena *arena, const struct view_port *from, struct view_port *port)
{
	*port = *from;
	port->at = from->at ? arena_strdup(arena, from->at) : NULL;
	port->tenant = from->tenant ? arena_strdup(arena, from->tenant) : NULL;
	if ((from->at && !port->at) || (from->tenant && !port->tenant) ||
	    pkeys_copy(arena, from->decided, &port->decided))
		return -ENOMEM;
	return pkeys_copy(arena, from->seen, &port->seen);
}

/* A copy that outlives the replay, with the policy's ports that were not on the fabric. */
static struct view *with_absent_ports(const struct view *present)
{
	struct view *view = view_new(present->policy, present->port_count);
	int err = 0;

	if (!view)
		return NULL;
	view->generation = present->generation;
	view->sm_guid = present->sm_guid;
	for (size_t i = 0; !err && i < present->port_count; i++)
		err = copy_port(view->arena, &present->ports[i], &view->ports[i]);
	if (!err && view_add_absent_ports(view) == 0)
		return view;
	view_free(view);
	return NULL;
}

struct view *history_view(const struct history *history, size_t source, struct diags *diags)
{
	struct replay *replay = history_replay(history, source);
	struct view *view;

	if (!replay_policy(replay, diags))
		return NULL;
	view = with_absent_ports(replay_view(replay));
	if (!view)
		diag_no_memory(diags);
	return view;
}

struct view *history_at(const char *const *state_dirs, size_t count, int64_t time,
			struct observation *observation, struct diags *diags)
{
	size_t source = 0;
	struct history *history =
		history_open_at(state_dirs, count, time, &source, observation, diags);
	struct view *view = history ? history_view(history, source, diags) : NULL;

	history_close(history);
	return view;
}
