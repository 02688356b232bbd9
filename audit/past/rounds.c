/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tells where rounds begin and end, which no record says. A round is a policy, if there is a new
 * one, then ports that left, decisions and drift, then outcomes. A snapshot is a round too.
 */
#include <string.h>

#include "audit/past/loader.h"

/* Between a policy and its first decision; the longer one if both give the same cause. */
#define POLICY_LEAD SECOND
#define SAME_CAUSE_LEAD MINUTE

static bool follows_policy(const struct change *change, const struct port_record *port,
			   int64_t time)
{
	bool same_cause =
		port && port->cause && change->cause && !strcmp(port->cause, change->cause);

	return time - change->time <= (same_cause ? SAME_CAUSE_LEAD : POLICY_LEAD);
}

static bool is_second_outcome(const struct loader *loader, const struct port_record *record)
{
	const struct followed_port *port =
		pool_find(&loader->port_pool, &record->port.guid, sizeof(record->port.guid));

	return port && port->answered;
}

static bool is_over(struct loader *loader, const struct history_event *event)
{
	const struct port_record *port = replay_port(loader->replay);
	const struct log_line *line = &event->line;
	const struct round *round = &loader->round;

	if (log_line_is(line, "policy_accepted") || log_line_is(line, "opened") ||
	    log_line_is(line, "stop") || log_line_is(line, "role"))
		return true;
	if (round->awaited)
		return false;
	if (!round->decided)
		return !follows_policy(change_at(loader->past, round->change), port, line->time);
	if (!port)
		return log_line_is(line, "checkpoint") || log_line_is(line, "verified") ||
		       log_line_is(line, "snapshot");
	if (port->event == PORT_EVENT_OUTCOME)
		return is_second_outcome(loader, port);
	/* `verify` writes what it found after its snapshot. */
	return round->read && !(round->snapshot && port->event == PORT_EVENT_DRIFT);
}

void round_consider(struct loader *loader, const struct history_event *event)
{
	if (loader->round.change && is_over(loader, event))
		round_end(loader);
}

void round_join(struct loader *loader, const struct history_event *event)
{
	const struct log_line *line = &event->line;
	struct round *round = &loader->round;
	bool is_policy = log_line_is(line, "policy_accepted");
	bool is_snapshot = strncmp(line->type, "snapshot", strlen("snapshot")) == 0;

	/* A round that began with ports that left is not the cause of what is decided next. */
	if (round->change && log_line_is(line, "decision") &&
	    strcmp(change_at(loader->past, round->change)->type, "port_left") == 0)
		round_end(loader);
	if (!round->change)
		round->change = changes_add(loader, event, is_snapshot ? "reading" : line->type);
	round->accepted |= is_policy;
	round->decided |= !is_policy;
	round->snapshot |= is_snapshot;
	change_at(loader->past, round->change)->settled = line->time;
}

void round_end(struct loader *loader)
{
	struct round *round = &loader->round;
	struct past *past = loader->past;
	uint32_t first = (uint32_t)BUF_COUNT(&past->stints, struct stint);
	int64_t time;

	if (!round->change)
		return;
	time = change_at(past, round->change)->settled;
	ports_drop_missed(loader);
	tenants_settle(loader, time);
	if (ports_settle(loader, time))
		watch_note_difference(loader);
	if (round->read)
		watch_note_reading(loader);
	change_at(past, round->change)->first_stint = first + 1;
	change_at(past, round->change)->stint_count =
		(uint32_t)BUF_COUNT(&past->stints, struct stint) - first;
	buf_truncate(&round->ports, 0);
	*round = (struct round){ .ports = round->ports };
}
