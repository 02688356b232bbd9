/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds tables that someone else has changed. */
#include "engine/round/drift.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "engine/ports/health.h"
#include "engine/trust/mastership.h"
#include "plugin/smp/port_info.h"
#include "engine/round/round.h"
#include "plugin/smp/route_check.h"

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

int drift_create(struct plugin *plugin)
{
	plugin->drift = calloc(1, sizeof(*plugin->drift));
	return plugin->drift ? 0 : -ENOMEM;
}

void drift_destroy(struct plugin *plugin)
{
	free(plugin->drift);
}

void drift_start_pass_soon(struct plugin *plugin)
{
	*plugin->drift = (struct drift){ .due = clock_monotonic() };
}

/* Returns whether the port needs a round. */
static bool judge(struct plugin *plugin, struct tracked_port *port, struct link_tables *link)
{
	struct pass *pass = &plugin->drift->pass;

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
		port->read_at = clock_wall();
		if (port->drifts && ++port->clean_reads >= CLEAN_READS_TO_FORGET)
			port->drifts = 0;
		return false;
	}
	/* What looks like drift may be the work of a manager that has replaced us. */
	if (!mastership_prove(plugin) && plugin->state.lapse)
		return false;
	pass->differing++;
	port->clean_reads = 0;
	port->drifts += port->drifts < UINT8_MAX;
	reconcile_note_drift(plugin, port, link);
	return true;
}

static void read_ports(struct plugin *plugin, struct tracked_port **ports, size_t count)
{
	struct link_tables *links[PORTS_PER_STEP];
	struct tracked_port *loaded[PORTS_PER_STEP];
	struct drift *drift = plugin->drift;
	struct arena *arena = arena_new();
	bool repair = false;
	size_t size = 0;

	cl_plock_acquire(&plugin->osm->lock);
	for (size_t i = 0; i < count; i++) {
		links[size] = &drift->links[size];
		*links[size] = (struct link_tables){ 0 };
		/* Ports that are not confirmed are being read by the retries. */
		if (arena && ports[i]->confirmed &&
		    link_load(plugin, arena, ports[i]->guid, links[size]) == 0)
			loaded[size++] = ports[i];
	}
	cl_plock_release(&plugin->osm->lock);
	drift->pass.ports += count;
	drift->pass.unread += count - size;

	check_routes(plugin, links, size);
	links_read(plugin, links, size);
	enforcement_read(plugin, links, size);
	for (size_t i = 0; i < size && !osm_exit_flag; i++)
		repair |= judge(plugin, loaded[i], links[i]);
	arena_free(arena);
	if (repair)
		reconcile(plugin, &(struct origin){ .cause = CAUSE_DRIFT }, NULL);
}

static void end_pass(struct plugin *plugin, int64_t now)
{
	struct drift *drift = plugin->drift;
	struct pass *pass = &drift->pass;

	if (pass->differing || pass->unread || !drift->last_record ||
	    now - drift->last_record >= QUIET_RECORD_EVERY) {
		record_verified(plugin->log, pass->began, pass->ports, pass->unread,
				pass->differing);
		drift->last_record = now;
	}
	plugin->statistics.last_readback_time = pass->busy;
	plugin->statistics.readbacks++;
	if (pass->ports && !pass->unread)
		plugin->statistics.last_verified = clock_wall();
	health_review_drift(plugin);
	*pass = (struct pass){ 0 };
}

bool drift_step(struct plugin *plugin, int64_t now)
{
	struct drift *drift = plugin->drift;
	struct pass *pass = &drift->pass;
	int64_t interval = plugin->options.verify_interval;
	size_t first, count;

	if (!plugin_may_write(plugin))
		return false;
	if (!pass->began) {
		if (!drift->due || now < drift->due)
			return false;
		pass->began = clock_wall();
		drift->due = interval ? now + interval : 0;
	}

	/* The list may have changed since the last step, so the place in it is a GUID. */
	first = ports_position(&plugin->ports, pass->next_guid);
	count = plugin->ports.count - first;
	read_ports(plugin, plugin->ports.items + first,
		   count < PORTS_PER_STEP ? count : PORTS_PER_STEP);
	pass->busy += clock_monotonic() - now;
	if (plugin->state.lapse) {
		*pass = (struct pass){ 0 };
		return false;
	}
	if (count <= PORTS_PER_STEP) {
		end_pass(plugin, now);
		return false;
	}
	pass->next_guid = plugin->ports.items[first + PORTS_PER_STEP]->guid;
	return true;
}
