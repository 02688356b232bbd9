/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds tables that someone else has changed. */
#include "engine/round/drift.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/ports/health.h"
#include "engine/ports/link.h"
#include "engine/ports/ports.h"
#include "engine/round/jobs.h"
#include "engine/round/round.h"
#include "engine/trust/mastership.h"

/* Few enough that even dead ports, which cost a timeout, hold a sweep up only once. */
#define PORTS_PER_STEP 32
/* One silence is usually a link that has just gone down, which the next sweep sees. */
#define MISSED_READS_ALLOWED 1
#define CLEAN_READS_TO_FORGET 10
#define QUIET_RECORD_EVERY (600 * SECOND)

struct pass {
	int64_t began; /* wall time; 0 between passes */
	int64_t busy;
	uint64_t next_guid;
	size_t ports;
	size_t unread;
	size_t differing;
};

struct drift {
	int64_t due; /* monotonic; 0 for never */
	int64_t last_record;
	struct pass pass;
	struct link_tables links[PORTS_PER_STEP];
};

int drift_create(struct engine *engine)
{
	engine->drift = calloc(1, sizeof(*engine->drift));
	return engine->drift ? 0 : -ENOMEM;
}

void drift_destroy(struct engine *engine)
{
	free(engine->drift);
}

void drift_start_pass_soon(struct engine *engine)
{
	*engine->drift = (struct drift){ .due = engine_now(engine) };
}

/* Returns whether the port needs a round. */
static bool judge(struct engine *engine, struct tracked_port *port, struct link_tables *link)
{
	struct pass *pass = &engine->drift->pass;

	if (link->cut_off || link->own.silent || link->edge.silent) {
		pass->unread++;
		if (port->missed_reads++ < MISSED_READS_ALLOWED)
			return false;
		port->confirmed = false;
		return true;
	}
	port->missed_reads = 0;
	link_want_exactly(link, keyset_pkeys(&port->authorised));
	if (!link_problem(link)) {
		port->read_at = engine_wall_time(engine);
		if (port->drifts && ++port->clean_reads >= CLEAN_READS_TO_FORGET)
			port->drifts = 0;
		return false;
	}
	/* What looks like drift may be the work of a manager that has replaced us. */
	if (!mastership_prove(engine) && engine->state.lapse)
		return false;
	pass->differing++;
	port->clean_reads = 0;
	port->drifts += port->drifts < UINT8_MAX;
	port_note_drift(engine, port, link);
	return true;
}

static void read_ports(struct engine *engine, struct tracked_port **ports, size_t count)
{
	struct link_tables *links[PORTS_PER_STEP];
	struct tracked_port *loaded[PORTS_PER_STEP];
	struct drift *drift = engine->drift;
	struct arena *arena = arena_new();
	bool repair = false;
	size_t size = 0;

	for (size_t i = 0; i < count; i++) {
		links[size] = &drift->links[size];
		*links[size] = (struct link_tables){ 0 };
		/* Ports that are not confirmed are being read by the retries. */
		if (arena && ports[i]->confirmed &&
		    engine->backend->load_link(engine, arena, ports[i]->guid, links[size]) == 0)
			loaded[size++] = ports[i];
	}
	drift->pass.ports += count;
	drift->pass.unread += count - size;

	engine->backend->check_routes(engine, links, size);
	engine->backend->read_links(engine, links, size);
	engine->backend->read_enforcement(engine, links, size);
	for (size_t i = 0; i < size && !engine_is_stopping(engine); i++)
		repair |= judge(engine, loaded[i], links[i]);
	arena_free(arena);
	if (repair)
		round_start(engine, &(struct origin){ .cause = CAUSE_DRIFT }, NULL);
}

static void end_pass(struct engine *engine, int64_t now)
{
	struct drift *drift = engine->drift;
	struct pass *pass = &drift->pass;

	if (pass->differing || pass->unread || !drift->last_record ||
	    now - drift->last_record >= QUIET_RECORD_EVERY) {
		record_verified(engine->log, pass->began, pass->ports, pass->unread,
				pass->differing);
		drift->last_record = now;
	}
	engine->statistics.last_readback_time = pass->busy;
	engine->statistics.readbacks++;
	if (pass->ports && !pass->unread)
		engine->statistics.last_verified = engine_wall_time(engine);
	health_review_drift(engine);
	*pass = (struct pass){ 0 };
}

bool drift_step(struct engine *engine, int64_t now)
{
	struct drift *drift = engine->drift;
	struct pass *pass = &drift->pass;
	int64_t interval = engine->options.verify_interval;
	size_t first, count;

	if (!engine_may_start_round(engine))
		return false;
	if (!pass->began) {
		if (!drift->due || now < drift->due)
			return false;
		pass->began = engine_wall_time(engine);
		drift->due = interval ? now + interval : 0;
	}

	/* The list may have changed since the last step, so the place in it is a GUID. */
	first = ports_position(&engine->ports, pass->next_guid);
	count = engine->ports.count - first;
	read_ports(engine, engine->ports.items + first,
		   count < PORTS_PER_STEP ? count : PORTS_PER_STEP);
	pass->busy += engine_now(engine) - now;
	if (engine->state.lapse) {
		*pass = (struct pass){ 0 };
		return false;
	}
	if (count <= PORTS_PER_STEP) {
		end_pass(engine, now);
		return false;
	}
	pass->next_guid = engine->ports.items[first + PORTS_PER_STEP]->guid;
	return true;
}
