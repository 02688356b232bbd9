/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds where rounds begin and end, as no record says so. A round is a policy, if there is a new
 * one, then ports that left, decisions and drift, then outcomes. A snapshot is a round too.
 */
#include "audit/loader/loader.h"

#include <string.h>

#include "lib/base/text.h"

/* From a policy to its first decision. */
#define LONGEST_LEAD MINUTE
/* A round's outcomes are written in one go, and so are the ports that a sweep has missed. */
#define LONGEST_PAUSE (10 * MILLISECOND)

/* Only a sweep finds ports that have come or gone. */
static bool is_of_a_sweep(const struct change *change)
{
	return change->cause == CAUSE_SWEEP || change->cause == CAUSE_START ||
	       change->cause == CAUSE_FAILOVER || change->cause == CAUSE_LINK_UP;
}

/* Whether a decision, or a port that left, can follow from the record that began the round. */
static bool follows_from(const struct change *change, const struct port_record *port, int64_t time)
{
	if (time - change->settled > LONGEST_LEAD)
		return false;
	if (port->event == PORT_EVENT_LEFT)
		return is_of_a_sweep(change) || (text_is(change->type, "port_left") &&
						 time - change->settled <= LONGEST_PAUSE);
	/* By their texts, so that two causes that this release lacks are told apart. */
	if (text_is(port->cause, change->cause_text))
		return true;
	return change->cause == CAUSE_LINK_UP ||
	       (is_of_a_sweep(change) && cause_as_logged(port->cause) == CAUSE_LINK_UP);
}

static bool would_reach_a_grant(const struct loader *loader, const struct port_state *state)
{
	const struct pkeys *keys = state->keys[BASIS_READ];
	uint32_t round = loader->round.change;

	for (size_t i = 0; i < keys->count; i++) {
		uint16_t key = keys->keys[i];

		if ((loader->granted_in[key | PKEY_FULL] == round ||
		     (pkey_is_full(key) && loader->granted_in[pkey_base(key)] == round)) &&
		    !pkeys_cover(*state->keys[BASIS_DECIDED], key))
			return true;
	}
	return false;
}

/* The gate grants no key while a port that is to lose it has it, so that outcome must follow. */
static bool lacks_a_revocation(const struct loader *loader)
{
	if (!loader->round.granted)
		return false;
	array_for_each(port, &loader->ports)
		if ((*port)->state.trouble && !(*port)->answered &&
		    would_reach_a_grant(loader, &(*port)->state))
			return true;
	return false;
}

/*
 * An outcome that no decision awaits may be this round's or a retry's. If it takes a key away, then
 * to join it to the wrong round would hide whom that key reached in between.
 */
static bool begins_a_round(const struct loader *loader, const struct view_port *read)
{
	const struct followed_port *port =
		pool_find(&loader->port_pool, &read->guid, sizeof(read->guid));

	if (!port || port->answered)
		return port;
	return read->observed && !pkeys_cover_all(read->seen, *port->state.keys[BASIS_READ]) &&
	       !lacks_a_revocation(loader);
}

static bool is_over(struct loader *loader, const struct history_event *event)
{
	const struct port_record *port = replay_port(loader->replay);
	const struct log_line *line = &event->line;
	const struct round *round = &loader->round;
	const struct change *change = past_change(loader->past, round->change);

	if (log_line_is(line, "policy_accepted") || log_line_is(line, "opened") ||
	    log_line_is(line, "stop") || log_line_is(line, "role"))
		return true;
	if (round->awaited)
		return false;
	if (!port && !round->decided)
		return line->time - change->settled > LONGEST_LEAD ||
		       (log_line_is(line, "snapshot") && change->cause != CAUSE_VERIFY);
	if (!port)
		return log_line_is(line, "checkpoint") || log_line_is(line, "verified") ||
		       log_line_is(line, "snapshot");
	if (port->event == PORT_EVENT_OUTCOME)
		return !round->decided || line->time - change->settled > LONGEST_PAUSE ||
		       begins_a_round(loader, &port->port);
	/* `verify` writes what it found after its snapshot. */
	if (port->event == PORT_EVENT_DRIFT)
		return !round->snapshot ||
		       !json_member_is(replay_writer(loader->replay), "writer", "verify");
	return round->read || !follows_from(change, port, line->time);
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
	uint32_t first = (uint32_t)past->stints.count;
	int64_t time;

	if (!round->change)
		return;
	time = change_at(past, round->change)->settled;
	ports_drop_missed(loader);
	tenants_settle(loader, time);
	if (ports_settle(loader, time))
		watch_note_difference(loader, time);
	if (round->read)
		watch_note_reading(loader);
	change_at(past, round->change)->first_stint = first + 1;
	change_at(past, round->change)->stint_count = (uint32_t)past->stints.count - first;
	array_reset(&round->ports);
	*round = (struct round){ .ports = round->ports };
}
