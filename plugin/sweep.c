/* SPDX-License-Identifier: BSD-2-Clause */
/* What the plugin does at each step of a heavy sweep. */
#include "plugin/sweep.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "lib/clock.h"
#include "plugin/drift.h"
#include "plugin/features.h"
#include "plugin/generation.h"
#include "plugin/health.h"
#include "plugin/inbox.h"
#include "plugin/partition_file.h"
#include "plugin/reconcile.h"
#include "plugin/subnet.h"
#include "plugin/withhold.h"
#include "plugin/worker.h"

/* With no alias GUID to assign, OpenSM's sweeper does nothing for this signal. */
#define PROBE_SIGNAL OSM_SIGNAL_GUID_PROCESS_REQUEST
#define MANY_PORTS 512
#define PROBE_AFTER (200 * MILLISECOND)

struct sweep {
	int64_t began;
	int64_t own_time;
	bool probed;
	bool standby_recorded;
	bool has_been_master;
};

int sweep_create(struct plugin *plugin)
{
	plugin->sweep = calloc(1, sizeof(*plugin->sweep));
	return plugin->sweep ? 0 : -ENOMEM;
}

void sweep_destroy(struct plugin *plugin)
{
	free(plugin->sweep);
}

const char *plugin_role(const struct plugin *plugin)
{
	if (plugin->master)
		return "master";
	return plugin->sweep->standby_recorded ? "standby" : "discovering";
}

void plugin_request_sweep(struct plugin *plugin)
{
	plugin->osm->subn.force_heavy_sweep = TRUE;
	osm_sm_signal(&plugin->osm->sm, OSM_SIGNAL_SWEEP);
}

static void enter(struct plugin *plugin, enum phase phase)
{
	plugin->phase = phase;
	plugin->phase_since = clock_monotonic();
	plugin->sweep->probed = false;
	if (phase != PHASE_IDLE)
		return;
	partition_file_offered(plugin);
	worker_wake(plugin);
}

static void stop_being_master(struct plugin *plugin)
{
	static const char *const port_alarms[] = { "quarantine", "unconfirmed", "not_enforced" };

	plugin->master = false;
	for (size_t i = 0; i < ARRAY_SIZE(port_alarms); i++) {
		alarms_review(plugin, port_alarms[i]);
		alarms_settle(plugin, port_alarms[i]);
	}
}

static void become_standby(struct plugin *plugin)
{
	if (plugin->sweep->standby_recorded)
		return;
	stop_being_master(plugin);
	plugin->sweep->standby_recorded = true;
	plugin->state.standby = true;
	plugin->state_unsaved = true;
	record_role(plugin->log, "standby");
}

static void follow_role(struct plugin *plugin)
{
	osm_opensm_t *osm = plugin->osm;
	uint8_t state;

	cl_spinlock_acquire(&osm->sm.state_lock);
	state = osm->subn.sm_state;
	cl_spinlock_release(&osm->sm.state_lock);

	if (state == IB_SMINFO_STATE_STANDBY || state == IB_SMINFO_STATE_NOTACTIVE) {
		become_standby(plugin);
	} else if (state == IB_SMINFO_STATE_DISCOVERING && plugin->master &&
		   plugin->phase != PHASE_CONFIGURING) {
		/* Our own port is down. */
		stop_being_master(plugin);
		record_role(plugin->log, "discovering");
	}
}

static void on_sweep_start(struct plugin *plugin)
{
	/* Whatever came before has ended, and sweeps that follow each other must not starve
	 * changes. */
	enter(plugin, PHASE_IDLE);
	follow_role(plugin);
	inbox_let_requests_run(plugin);
	enter(plugin, PHASE_DISCOVERING);
	plugin->sweep->began = plugin->phase_since;
	plugin->sweep->own_time = 0;
}

/* Nothing can be decided, so no new link comes up and running ports stay as they are. */
static void skip_sweep(struct plugin *plugin)
{
	/* The alarm needs memory itself. */
	plugin_log(plugin, OSM_LOG_SYS, "out of memory in a sweep");
	alarm_raise(plugin, "out_of_memory", "", "free memory on this host",
		    "the plugin could not follow a sweep, so new links are kept down");
	cl_plock_excl_acquire(&plugin->osm->lock);
	withhold_new_links(plugin->osm);
	cl_plock_release(&plugin->osm->lock);
	plugin->osm->subn.subnet_initialization_error = TRUE;
	plugin->master = false;
}

static bool decide_on_snapshot(struct plugin *plugin, bool take_up_files,
			       const struct origin *origin)
{
	struct fabric *fabric;
	bool decided;

	cl_plock_acquire(&plugin->osm->lock);
	fabric = subnet_fabric(plugin->osm);
	cl_plock_release(&plugin->osm->lock);

	decided = fabric && generation_decide(plugin, fabric, take_up_files, origin);
	fabric_unref(fabric);
	return decided;
}

static bool decide_for_subnet(struct plugin *plugin, struct origin *origin)
{
	uint64_t generation = plugin->state.generation;
	/* A waiting `apply` is for these files, with its own actor, plan and timer. */
	bool decided = decide_on_snapshot(plugin, !inbox_has_waiting_apply(plugin), origin);

	if (decided && generation != plugin->state.generation) {
		/* The new inventory may show a switch or a subnet manager to be an intruder. */
		features_discovered(plugin);
		decided = decide_on_snapshot(plugin, false, origin);
	} else if (plugin->state.in_force && !plugin->sweep->has_been_master &&
		   !plugin->state.standby) {
		origin->cause = "start";
	}
	return decided && ports_track(plugin, plugin->decisions) == 0;
}

static void act_as_master(struct plugin *plugin)
{
	struct origin origin = { .cause = plugin->state.standby ? "failover" : "sweep" };

	if (plugin->state.standby)
		reconciler_begin_takeover(plugin);
	if (!decide_for_subnet(plugin, &origin)) {
		skip_sweep(plugin);
		return;
	}
	alarm_clear(plugin, "out_of_memory", "");
	if (!plugin->master) {
		record_role(plugin->log, "master");
		drift_start_pass_soon(plugin);
	}
	plugin->master = plugin->sweep->has_been_master = true;
	plugin->sweep->standby_recorded = false;
	/* Saved by the round, together with any freeze that it decides. */
	plugin->state_unsaved |= plugin->state.standby;
	plugin->state.standby = false;
	reconcile(plugin, &origin, NULL);
}

/* What we keep lies among what OpenSM frees, which would then stay resident as free heap. */
static void give_back_memory(const struct plugin *plugin)
{
	if (plugin->ports.count >= MANY_PORTS)
		malloc_trim(0);
}

static void on_discovery_done(struct plugin *plugin)
{
	bool yielding;

	enter(plugin, PHASE_CONFIGURING);
	health_review_options(plugin);
	features_discovered(plugin);

	cl_plock_acquire(&plugin->osm->lock);
	yielding = subnet_has_other_master(plugin->osm);
	/* A master that was away has been a standby, whether or not it saw the other at work. */
	plugin->state.standby |= !plugin->master && subnet_had_other_master(plugin->osm);
	cl_plock_release(&plugin->osm->lock);
	if (yielding)
		become_standby(plugin);
	else
		act_as_master(plugin);
	partition_file_offer(plugin);
	/* Before routing, which is when OpenSM itself needs the most. */
	give_back_memory(plugin);
}

static void on_subnet_up(struct plugin *plugin)
{
	ports_review_lingering(plugin);
	enter(plugin, PHASE_IDLE);
	features_subnet_up(plugin);
	give_back_memory(plugin);
}

void sweep_handle(struct plugin *plugin, osm_epi_event_id_t event)
{
	struct sweep *sweep = plugin->sweep;
	int64_t start = clock_monotonic();

	switch (event) {
	case OSM_EVENT_ID_HEAVY_SWEEP_START:
		on_sweep_start(plugin);
		return;
	case OSM_EVENT_ID_HEAVY_SWEEP_DONE:
		on_discovery_done(plugin);
		break;
	case OSM_EVENT_ID_UCAST_ROUTING_DONE:
		features_routed(plugin);
		break;
	case OSM_EVENT_ID_SUBNET_UP:
		on_subnet_up(plugin);
		break;
	default:
		enter(plugin, PHASE_IDLE);
		follow_role(plugin);
	}
	sweep->own_time += clock_monotonic() - start;
	if (event == OSM_EVENT_ID_SUBNET_UP) {
		plugin->statistics.sweeps++;
		plugin->statistics.last_sweep_time = clock_monotonic() - sweep->began;
		plugin->statistics.last_sweep_own_time = sweep->own_time;
	}
}

/* The sweeper takes its signals only between sweeps, so a probe that is gone means it has ended. */
static bool sweep_ended_silently(struct plugin *plugin)
{
	osm_sm_t *sm = &plugin->osm->sm;
	bool taken;

	if (!plugin->sweep->probed) {
		plugin->sweep->probed = true;
		osm_sm_signal(sm, PROBE_SIGNAL);
		return false;
	}
	cl_spinlock_acquire(&sm->signal_lock);
	taken = !(sm->signal_mask & 1U << PROBE_SIGNAL);
	cl_spinlock_release(&sm->signal_lock);
	return taken;
}

void sweep_tick(struct plugin *plugin, int64_t now)
{
	if (plugin->phase != PHASE_IDLE && now - plugin->phase_since > PROBE_AFTER &&
	    sweep_ended_silently(plugin))
		enter(plugin, PHASE_IDLE);
	if (plugin->phase == PHASE_IDLE)
		follow_role(plugin);
}
