/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes drift back into a port's stints, as far as it can have lasted. */
#include "audit/loader/loader.h"

#include "lib/base/text.h"

/* Ends a stint at `time`, and returns the number of the rest. */
static uint32_t split(struct past *past, uint32_t number, int64_t time, uint32_t change)
{
	struct stint rest = *stint_at(past, number);

	stint_at(past, number)->until = rest.from = time;
	rest.change = change;
	rest.previous = number;
	push(&past->stints, rest);
	return (uint32_t)past->stints.count;
}

/* A writer that has just started does not know when the port was last good, but the log does. */
static int64_t last_good_reading(const struct loader *loader, const struct followed_port *port,
				 const json_t *record)
{
	int64_t since =
		port->read_at > loader->last_read_back ? port->read_at : loader->last_read_back;

	time_parse(json_member_text(record, "since", ""), &since);
	return since;
}

struct finding {
	struct pkeys foreign; /* the keys that the port had, and was not to have */
	struct pkeys missing;
	const char *problem;
	int64_t time;
};

static void mark(struct past *past, struct stint *stint, const struct finding *finding)
{
	struct port_state state = *stint->state;

	state.keys[BASIS_READ] = table_join(past, *state.keys[BASIS_READ], finding->foreign);
	if (state.trouble != TROUBLE_DRIFT) {
		state.trouble = TROUBLE_DRIFT;
		state.problem = finding->problem;
		state.found = finding->time;
	}
	stint->state = state_keep(past, &state);
}

static void mark_since(struct past *past, struct followed_port *port, int64_t since,
		       uint32_t change, const struct finding *finding)
{
	uint32_t later = 0;

	for (uint32_t number = port->stint; number; number = stint_at(past, number)->previous) {
		const struct stint *stint = stint_at(past, number);

		if (stint->until <= since || !stint->state->present)
			return;
		if (stint->from < since) {
			number = split(past, number, since, change);
			*(later ? &stint_at(past, later)->previous : &port->stint) = number;
		}
		mark(past, stint_at(past, number), finding);
		later = number;
	}
}

/* A key that was removed counts until the reading that finds it gone. */
static void mark_missing(struct past *past, struct followed_port *port, struct pkeys found,
			 uint32_t change, const struct finding *finding)
{
	const struct port_state *last = ports_open_state(past, port);
	struct port_state state;

	if (!finding->missing.count || !last || !last->present)
		return;
	state = *last;
	state.keys[BASIS_READ] = table_filter(past, found, *state.keys[BASIS_READ], true);
	port->stint = split(past, port->stint, finding->time, change);
	stint_at(past, port->stint)->state = state_keep(past, &state);
}

static void take_finding(struct loader *loader, struct followed_port *port,
			 const struct history_event *event, const json_t *record)
{
	const struct view_port *read = &replay_port(loader->replay)->port;
	struct past *past = loader->past;
	const struct finding finding = {
		*table_filter(past, read->seen, read->decided, false),
		*table_filter(past, read->decided, read->seen, false),
		pool_text(&past->texts, json_member_text(record, "problem", "")),
		event->line.time,
	};
	int64_t since = last_good_reading(loader, port, record);
	uint32_t change = changes_add(loader, event, "drift");

	mark_since(past, port, since < finding.time ? since : finding.time, change, &finding);
	watch_note_difference(loader, finding.time);
	if (read->observed) {
		mark_missing(past, port, read->seen, change, &finding);
		port->state.keys[BASIS_READ] = table_keep(past, read->seen);
	}
	if (port->state.trouble != TROUBLE_DRIFT) {
		port->state.trouble = TROUBLE_DRIFT;
		port->state.problem = finding.problem;
		port->state.found = finding.time;
	}
	ports_show_arrival(loader, port, change);
}

/* A lease that ended while no plugin ran leaves tables that differ, though nobody touched them. */
static bool is_as_last_confirmed(const struct loader *loader, const struct followed_port *port,
				 const json_t *record)
{
	const struct view_port *read = &replay_port(loader->replay)->port;
	const struct port_state *last = ports_open_state(loader->past, port);

	return port->awaited && read->observed && last && last->present && !last->trouble &&
	       pkeys_equivalent(read->seen, *last->keys[BASIS_READ]) &&
	       !pkeys_equivalent(read->seen, read->decided) &&
	       json_equal(json_object_get(record, "seen"), json_object_get(record, "switch_seen"));
}

void drift_take(struct loader *loader, const struct history_event *event)
{
	struct followed_port *port = ports_follow(loader, replay_port(loader->replay)->port.guid);
	json_t *record = log_line_json(&event->line);

	if (!is_as_last_confirmed(loader, port, record))
		take_finding(loader, port, event, record);
	json_decref(record);
}

void drift_take_qos(struct loader *loader, const struct history_event *event)
{
	struct past *past = loader->past;

	push(&past->qos_drifts,
	     (struct qos_drift){ event->line.time,
				 pool_text(&past->texts, json_member_text(event->record, "at", "")),
				 json_member_true(event->record, "confirmed") &&
					 json_member_true(event->record, "complete") });
}
