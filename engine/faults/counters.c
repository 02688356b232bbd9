/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds rising error counters. */
#include "engine/faults/counters.h"

#include "engine/core/alarm.h"
#include "engine/ports/hit.h"

/* Readings are `verify_interval` apart, or less while that is under 500 queries a second. */
#define SHORTEST_INTERVAL (10 * SECOND)
#define INTERVAL_PER_CABLE (4 * MILLISECOND)
#define MISSES_OF_THE_SILENT 2
/* A host with no driver never answers, and each try costs a timeout, so such hosts take turns. */
#define SILENT_HCA_ASKED_EVERY 16

/* The rise, within one quiet period, that is enough for an alarm. */
static const uint16_t enough[ERROR_COUNTERS] = {
	[SYMBOL_ERRORS] = 10,  [LINK_RECOVERIES] = 3,  [LINK_DOWNS] = 3,
	[RECEIVE_ERRORS] = 10, [INTEGRITY_ERRORS] = 1, [BUFFER_OVERRUNS] = 1,
};

void counters_describe(const struct cable_end *end, struct buf *out)
{
	const char *separator = "";

	for (size_t i = 0; i < ERROR_COUNTERS; i++) {
		if (!end->risen[i])
			continue;
		buf_printf(out, "%s%s +%u", separator, counter_fields[i].words, end->risen[i]);
		separator = ", ";
	}
}

void counters_forgive(struct cable *cable)
{
	cable->first_error = cable->last_error = 0;
	cable->faulty = false;
	for (size_t i = 0; i < ARRAY_SIZE(cable->ends); i++)
		memset(cable->ends[i].risen, 0, sizeof(cable->ends[i].risen));
}

static void take_reading(struct cable *cable, struct cable_end *end, const uint16_t *values,
			 int64_t now)
{
	for (size_t i = 0; end->read && i < ERROR_COUNTERS; i++) {
		/* One that has fallen was reset, by a performance manager or by us. */
		unsigned int rise =
			values[i] >= end->last[i] ? values[i] - end->last[i] : values[i];

		if (!rise || (end->retrained && i != LINK_DOWNS))
			continue;
		rise += end->risen[i];
		end->risen[i] = rise < UINT16_MAX ? (uint16_t)rise : UINT16_MAX;
		cable->faulty |= end->risen[i] >= enough[i];
		cable->last_error = now;
		if (!cable->first_error)
			cable->first_error = now;
	}
	memcpy(end->last, values, sizeof(end->last));
	end->read = true;
	end->retrained = false;
	end->misses = 0;
}

/* Adds a switch that keeps failing to `silent`. Returns whether the cable is faulty. */
static bool take_answer(struct cables *cables, const struct counter_query *query, int64_t now,
			struct guids *silent)
{
	struct cable *cable = cables_find(cables, query->switch_guid, query->switch_port);
	struct cable_end *end = cable ? &cable->ends[query->end] : NULL;

	if (!end || !end->asked)
		return false;
	end->asked = false;
	if (query->answered)
		take_reading(cable, end, query->values, now);
	else if (end->misses < MISSES_OF_THE_SILENT)
		end->misses++;
	if (end->misses == MISSES_OF_THE_SILENT && !(query->end && cable->endport))
		array_add(silent, end->node_guid);
	return cable->faulty;
}

static void warn_of_silence(struct engine *engine, const struct guids *silent)
{
	struct buf names = { 0 };

	name_switches(engine->policy, silent, &names);
	if (silent->count)
		alarm_warn(
			engine, ALARM_COUNTERS_UNREAD, "",
			"check those switches with `perfquery`, and see OpenSM's log",
			"the error counters of %s cannot be read, so errors there raise no alarm",
			buf_text(&names));
	else
		alarm_clear(engine, ALARM_COUNTERS_UNREAD, "");
	buf_free(&names);
}

static bool take_answers(struct counter_watch *watch, struct cables *cables, struct engine *engine)
{
	int64_t now = engine_now(engine);
	struct counter_queries queries = { 0 };
	struct guids silent = { 0 };
	bool changed = false;

	if (!engine->backend->take_counters(engine, &queries))
		return false;
	watch->pending = false;
	array_for_each(query, &queries)
		changed |= take_answer(cables, query, now, &silent);
	array_for_each(cable, cables) {
		int64_t since = cable->faulty ? cable->last_error : cable->first_error;

		if (since && now - since >= QUIET_MINUTES * MINUTE) {
			changed |= cable->faulty;
			counters_forgive(cable);
		}
	}
	if (watch->whole)
		warn_of_silence(engine, &silent);
	array_free(&silent);
	array_free(&queries);
	return changed;
}

static void add_query(struct counter_queries *queries, struct cable *cable, uint8_t which,
		      const struct fabric_port *port, bool whole, size_t turn)
{
	struct cable_end *end = &cable->ends[which];
	bool is_switch = port->node->type == NODE_SWITCH;
	struct counter_query query = { .switch_guid = cable->ends[0].node_guid,
				       .switch_port = cable->ends[0].number,
				       .end = which,
				       .port = port->number };

	if (!whole && (end->misses || (end->read && !end->retrained)))
		return;
	if (!is_switch && end->misses == MISSES_OF_THE_SILENT && turn % SILENT_HCA_ASKED_EVERY)
		return;
	query.port_guid = is_switch ? port->node->ports[0].guid : port->guid;
	/* A counter that has stuck at its limit tells nobody anything. */
	for (size_t i = 0; end->read && i < ERROR_COUNTERS; i++)
		query.reset |= (uint8_t)((end->last[i] == port_counter_limit(i)) << i);
	end->asked = array_add(queries, query);
}

static void ask(struct counter_watch *watch, struct cables *cables, struct engine *engine)
{
	struct counter_queries queries = { 0 };
	size_t turn = watch->turn += watch->whole;

	array_for_each(cable, cables) {
		const struct fabric_port *port =
			cable->up ? cable_port(engine->decisions->fabric, &cable->ends[0]) : NULL;

		if (!port || !port->peer || fabric_is_aggregation_node(port->peer->node))
			continue;
		add_query(&queries, cable, 0, port, watch->whole, turn);
		add_query(&queries, cable, 1, port->peer, watch->whole, turn++);
	}
	if (!queries.count && !queries.failed && !watch->whole)
		return;
	watch->pending = !queries.failed && engine->backend->ask_counters &&
			 engine->backend->ask_counters(engine, &queries);
	if (!watch->pending)
		alarm_warn(engine, ALARM_COUNTERS_UNREAD, "",
			   "see OpenSM's log; if this lasts, restart OpenSM",
			   "error counters cannot be read, so errors on links raise no alarm");
	array_free(&queries);
}

bool counters_step(struct counter_watch *watch, struct cables *cables, struct engine *engine)
{
	int64_t now = engine_now(engine), longest = engine->options.verify_interval;
	int64_t interval = INTERVAL_PER_CABLE * (int64_t)cables->count;
	bool changed = watch->pending && take_answers(watch, cables, engine);

	if (watch->pending || (now < watch->due && !watch->new_links))
		return changed;
	watch->new_links = false;
	if (!longest) {
		watch->due = INT64_MAX;
		alarm_warn(engine, ALARM_COUNTERS_UNREAD, "", "remove osmtenant.verify_interval=0",
			   "periodic reads are turned off, so errors on links raise no alarm");
		return changed;
	}
	if (interval < SHORTEST_INTERVAL)
		interval = SHORTEST_INTERVAL;
	watch->whole = now >= watch->due;
	if (watch->whole)
		watch->due = now + (interval < longest ? interval : longest);
	ask(watch, cables, engine);
	return changed;
}
