/* SPDX-License-Identifier: BSD-2-Clause */
/* What the plugin does at each step of a heavy sweep. */
#include "engine/sweep.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "engine/trust/doubt.h"
#include "engine/round/drift.h"
#include "engine/core/features.h"
#include "engine/generation/files.h"
#include "engine/generation/generation.h"
#include "engine/ports/health.h"
#include "engine/ports/holds.h"
#include "engine/request/inbox.h"
#include "engine/ports/lingering.h"
#include "engine/trust/mastership.h"
#include "plugin/partitions/file.h"
#include "engine/round/round.h"
#include "engine/request/request.h"
#include "plugin/subnet/subnet.h"
#include "plugin/subnet/withhold.h"
#include "engine/service/service.h"

/* With no alias GUID to assign, OpenSM's sweeper does nothing for this signal. */
#define PROBE_SIGNAL OSM_SIGNAL_GUID_PROCESS_REQUEST
#define MANY_PORTS 512
#define PROBE_AFTER (200 * MILLISECOND)
/* A sweep is stuck after this long, and three times as long as the last one took. */
#define PATIENCE (20 * SECOND)
#define PATIENCE_PER_PORT (10 * MILLISECOND)

struct sweep {
	int64_t began;
	int64_t own_time;
	int64_t unfinished_since; /* the start of the first sweep after the last whole one, or 0 */
	bool probed;
	bool standby_recorded;
	bool has_been_master;
	bool has_stood_by; /* since it last was master, and not only while waiting for a handover */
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
	static const char *const port_alarms[] = { "quarantine", "unconfirmed", "not_enforced",
						   "recurring_drift" };

	plugin->master = false;
	for (size_t i = 0; i < ARRAY_SIZE(port_alarms); i++) {
		alarms_review(plugin, port_alarms[i]);
		alarms_settle(plugin, port_alarms[i]);
	}
	holds_review_alarms(plugin);
	lingering_review_alarms(plugin);
}

static void become_standby(struct plugin *plugin)
{
	if (plugin->sweep->standby_recorded)
		return;
	doubt_note_lapse(plugin, LAPSE_OTHER_MASTER);
	stop_being_master(plugin);
	mastership_forget(plugin);
	plugin->statistics.last_verified = 0;
	plugin->sweep->standby_recorded = true;
	plugin->state.standby = plugin->state.has_partner = true;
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
		/* They are the master's concern now, and we shall not learn what became of them. */
		lingering_forget(plugin);
		plugin->sweep->has_stood_by = true;
		plugin->sweep->unfinished_since = 0;
	} else if ((state == IB_SMINFO_STATE_DISCOVERING || plugin->state.lapse) &&
		   plugin->master && plugin->phase != PHASE_CONFIGURING) {
		/* Our own port is down, or the next sweep has to show who is master. */
		stop_being_master(plugin);
		record_role(plugin->log, "discovering");
	}
}

static void on_sweep_start(struct plugin *plugin)
{
	/* Whatever came before has ended. Sweeps in a row must not starve changes or timers. */
	enter(plugin, PHASE_IDLE);
	follow_role(plugin);
	files_note_hangup(plugin);
	inbox_let_requests_run(plugin);
	roll_back_if_overdue(plugin);
	end_expired_leases(plugin);
	enter(plugin, PHASE_DISCOVERING);
	plugin->sweep->began = plugin->phase_since;
	plugin->sweep->own_time = 0;
	if (!plugin->sweep->unfinished_since)
		plugin->sweep->unfinished_since = plugin->phase_since;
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
	/* With no ports known, OpenSM now closes them all, which the next sweep must not blame on
	 * another manager. */
	if (!plugin->sweep->has_been_master)
		plugin->past = PAST_NONE;
}

static bool follow_fabric(struct plugin *plugin)
{
	struct fabric *fabric;
	bool decided;

	cl_plock_acquire(&plugin->osm->lock);
	fabric = subnet_fabric(plugin->osm);
	cl_plock_release(&plugin->osm->lock);

	decided = fabric && generation_decide(plugin, fabric);
	fabric_unref(fabric);
	return decided && ports_track(plugin, plugin->decisions) == 0;
}

/* A new inventory may show a switch or a subnet manager to be an intruder. */
static bool follow_new_files(struct plugin *plugin)
{
	features_discovered(plugin);
	return follow_fabric(plugin);
}

static bool examine_subnet(struct plugin *plugin, struct origin *origin)
{
	struct decisions *earlier =
		plugin->sweep->has_stood_by ? NULL : decisions_ref(plugin->decisions);
	bool done = follow_fabric(plugin) &&
		    (!files_take_first(plugin, origin) || follow_new_files(plugin));

	if (done && (!plugin->master || plugin->state.lapse))
		lingering_note_missing_switches(plugin);
	done = done && doubt_examine(plugin, earlier, origin);
	decisions_unref(earlier);
	return done;
}

static bool decide_for_subnet(struct plugin *plugin, struct origin *origin, bool takeover)
{
	bool after_restart = plugin->state.in_force && !plugin->sweep->has_been_master;

	if (!examine_subnet(plugin, origin))
		return false;
	if (files_take_requested(plugin, origin))
		return follow_new_files(plugin);
	if (after_restart && !takeover)
		origin->cause = CAUSE_START;
	return true;
}

static void act_as_master(struct plugin *plugin)
{
	struct origin origin = { .cause = CAUSE_SWEEP };
	bool takeover;

	mastership_examine(plugin);
	takeover = plugin->state.standby || plugin->state.lapse == LAPSE_OTHER_MASTER;
	if (takeover)
		origin.cause = CAUSE_FAILOVER;
	if (plugin->state.lapse)
		reconciler_forget(plugin);
	if (!decide_for_subnet(plugin, &origin, takeover)) {
		skip_sweep(plugin);
		return;
	}
	alarm_clear(plugin, "out_of_memory", "");
	if (!plugin->master) {
		record_role(plugin->log, "master");
		drift_start_pass_soon(plugin);
	}
	plugin->master = plugin->sweep->has_been_master = true;
	plugin->sweep->standby_recorded = plugin->sweep->has_stood_by = false;
	/* Saved by the round, together with the holds. */
	plugin->state_unsaved |= plugin->state.standby || !plugin->state.running;
	plugin->state.running = true;
	plugin->state.standby = false;
	plugin->past = PAST_STORED;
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
	enter(plugin, PHASE_CONFIGURING);
	files_note_hangup(plugin);
	health_review_options(plugin);
	features_discovered(plugin);
	if (mastership_is_yielding(plugin))
		become_standby(plugin);
	else
		act_as_master(plugin);
	partition_file_offer(plugin);
	/* Before routing, which is when OpenSM itself needs the most. */
	give_back_memory(plugin);
}

static void on_subnet_up(struct plugin *plugin)
{
	plugin->sweep->unfinished_since = 0;
	mastership_note_subnet_up(plugin);
	lingering_drop_dead_links(plugin);
	lingering_review_alarms(plugin);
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

static void review_progress(struct plugin *plugin, int64_t now)
{
	int64_t since = plugin->sweep->unfinished_since;
	int64_t patience = PATIENCE + PATIENCE_PER_PORT * (int64_t)plugin->ports.count +
			   3 * plugin->statistics.last_sweep_time;

	if (since && now - since > patience)
		alarm_raise(
			plugin, "sweep_stuck", "",
			"see OpenSM's log, and check this host's link to the fabric",
			"OpenSM is not getting to the end of a sweep, so new links stay down and "
			"changes and read-backs wait");
	else
		alarm_clear(plugin, "sweep_stuck", "");
}

void sweep_tick(struct plugin *plugin, int64_t now)
{
	review_progress(plugin, now);
	if (plugin->phase != PHASE_IDLE && now - plugin->phase_since > PROBE_AFTER &&
	    sweep_ended_silently(plugin))
		enter(plugin, PHASE_IDLE);
	if (plugin->phase == PHASE_IDLE)
		follow_role(plugin);
}
