/* SPDX-License-Identifier: BSD-2-Clause */
/* What the engine does at each step of a heavy sweep. */
#include "engine/sweep/sweep.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/core/alarm.h"
#include "engine/core/feature.h"
#include "engine/generation/files.h"
#include "engine/generation/generation.h"
#include "engine/ports/health.h"
#include "engine/ports/lapse.h"
#include "engine/ports/lingering.h"
#include "engine/ports/track.h"
#include "engine/round/drift.h"
#include "engine/round/round.h"
#include "engine/shared/follow.h"
#include "engine/shared/listen.h"
#include "engine/trust/doubt.h"
#include "engine/trust/managers.h"
#include "engine/trust/mastership.h"

/* A sweep is stuck after this long, and three times as long as the last one took. */
#define PATIENCE (20 * SECOND)
#define PATIENCE_PER_PORT (10 * MILLISECOND)

struct sweep {
	int64_t began;
	int64_t unfinished_since; /* the start of the first sweep after the last whole one, or 0 */
};

int sweep_create(struct engine *engine)
{
	engine->sweep = calloc(1, sizeof(*engine->sweep));
	return engine->sweep ? 0 : -ENOMEM;
}

void sweep_destroy(struct engine *engine)
{
	free(engine->sweep);
}

static void enter(struct engine *engine, enum phase phase)
{
	engine->phase = phase;
	engine->phase_since = engine_now(engine);
}

/* `role` is ROLE_YIELDING or ROLE_STANDBY. */
static void stand_by(struct engine *engine, enum role role)
{
	if (engine_is_standby(engine)) {
		if (role == ROLE_STANDBY)
			engine->role = role;
		return;
	}
	lapse_note(engine, LAPSE_OTHER_MASTER);
	engine->role = role;
	health_forget_ports(engine);
	mastership_forget(engine);
	engine->statistics.last_verified = 0;
	engine->state.standby = engine->state.has_partner = true;
	record_role(engine->log, engine_role_name(engine));
}

/* Only between sweeps. An open round looks at the state itself before it grants. */
static void follow_role(struct engine *engine)
{
	enum sm_state state = engine->backend->sm_state(engine);

	if (engine_round_is_open(engine))
		return;
	if (state == SM_STANDBY) {
		stand_by(engine, ROLE_STANDBY);
		/* They are the master's concern now, and only a store tells what became of them. */
		if (!engine->shared)
			lingering_forget(engine);
		engine->sweep->unfinished_since = 0;
	} else if ((state == SM_DISCOVERING || engine->state.lapse) && engine_is_master(engine)) {
		/* Our own port is down, or the next sweep has to show who is master. */
		engine->role = ROLE_REDISCOVERING;
		health_forget_ports(engine);
		record_role(engine->log, engine_role_name(engine));
	}
}

void sweep_end(struct engine *engine)
{
	enter(engine, PHASE_IDLE);
	follow_role(engine);
}

void sweep_begin(struct engine *engine)
{
	enter(engine, PHASE_DISCOVERING);
	engine->sweep->began = engine->phase_since;
	if (!engine->sweep->unfinished_since)
		engine->sweep->unfinished_since = engine->phase_since;
}

/* Nothing can be decided, so no new link comes up and running ports stay as they are. */
static void skip_sweep(struct engine *engine)
{
	/* The alarm needs memory itself. */
	engine_log(engine, "out of memory in a sweep");
	alarm_raise(engine, ALARM_OUT_OF_MEMORY, "", "free memory on this host",
		    "the plugin could not follow a sweep, so new links are kept down");
	if (engine->backend->withhold_new_links)
		engine->backend->withhold_new_links(engine);
	if (engine_is_master(engine))
		engine->role = ROLE_REDISCOVERING;
	/* With no port known, all are now closed. The next sweep must not take that for a lapse. */
	if (engine->role == ROLE_STARTING)
		engine->baseline = BASELINE_NONE;
}

/* `fabric` may be NULL. Like all that follow, it returns false when out of memory. */
static bool follow_fabric(struct engine *engine, struct fabric *fabric)
{
	if (!fabric)
		return false;
	managers_review(engine, fabric);
	return generation_decide(engine, fabric) && ports_track(engine, engine->decisions) == 0;
}

/* A new inventory may show a switch or a subnet manager to be an intruder. */
static bool follow_new_files(struct engine *engine)
{
	struct fabric *fabric;
	bool done;

	features_discovered(engine);
	fabric = engine->backend->fabric(engine);
	done = follow_fabric(engine, fabric);
	fabric_unref(fabric);
	return done;
}

static bool examine_subnet(struct engine *engine, struct fabric *fabric, bool lapsed,
			   struct origin *origin)
{
	struct decisions *earlier =
		engine->role == ROLE_STANDBY ? NULL : decisions_ref(engine->decisions);
	bool done = follow_fabric(engine, fabric) &&
		    (!files_take_first(engine, origin) || follow_new_files(engine));

	if (done && (!engine_is_master(engine) || lapsed))
		lingering_note_missing_switches(engine);
	done = done && doubt_examine(engine, earlier, origin);
	decisions_unref(earlier);
	return done;
}

static bool decide_for_subnet(struct engine *engine, struct origin *origin)
{
	bool after_restart = engine->state.in_force && engine->role == ROLE_STARTING;
	struct fabric *fabric = engine->backend->fabric(engine);
	bool lapsed, done;

	mastership_examine(engine, fabric);
	if (engine->state.standby || engine->state.lapse == LAPSE_OTHER_MASTER)
		origin->cause = CAUSE_FAILOVER;
	lapsed = engine->state.lapse;
	if (lapsed)
		rounds_forget(engine);
	if (fabric)
		follow_excuse_lapse(engine);
	done = examine_subnet(engine, fabric, lapsed, origin);
	fabric_unref(fabric);
	if (done && files_take_requested(engine, origin))
		return follow_new_files(engine);
	if (after_restart && origin->cause != CAUSE_FAILOVER)
		origin->cause = CAUSE_START;
	return done;
}

static void act_as_master(struct engine *engine)
{
	struct origin origin = { .cause = CAUSE_SWEEP };

	if (!decide_for_subnet(engine, &origin)) {
		skip_sweep(engine);
		return;
	}
	alarm_clear(engine, ALARM_OUT_OF_MEMORY, "");
	if (!engine_is_master(engine)) {
		engine->role = ROLE_MASTER;
		record_role(engine->log, engine_role_name(engine));
		drift_start_pass_soon(engine);
	}
	/* The round saves these, together with the holds. */
	engine->state.running = true;
	engine->state.standby = false;
	engine->baseline = BASELINE_STORED;
	round_start(engine, &origin, NULL);
}

void sweep_configure(struct engine *engine)
{
	enter(engine, PHASE_CONFIGURING);
	files_note_hangup(engine);
	listen_to_store(engine, 0);
	follow_in_sweep(engine);
	features_discovered(engine);
	if (engine->backend->is_yielding(engine))
		stand_by(engine, ROLE_YIELDING);
	else
		act_as_master(engine);
}

void sweep_settle(struct engine *engine, bool clean)
{
	engine->sweep->unfinished_since = 0;
	if (clean)
		mastership_note_lids_written(engine);
	lingering_drop_dead_links(engine);
	lingering_review_alarms(engine);
	enter(engine, PHASE_IDLE);
	features_subnet_up(engine);
	engine->statistics.sweeps++;
	engine->statistics.last_sweep_time = engine_now(engine) - engine->sweep->began;
}

static void review_progress(struct engine *engine, int64_t now)
{
	int64_t since = engine->sweep->unfinished_since;
	int64_t patience = PATIENCE + PATIENCE_PER_PORT * (int64_t)engine->ports.count +
			   3 * engine->statistics.last_sweep_time;

	if (since && now - since > patience)
		alarm_raise(
			engine, ALARM_SWEEP_STUCK, "",
			"see OpenSM's log, and check this host's link to the fabric",
			"OpenSM is not getting to the end of a sweep, so new links stay down and "
			"changes and read-backs wait");
	else
		alarm_clear(engine, ALARM_SWEEP_STUCK, "");
}

void sweep_tick(struct engine *engine, int64_t now)
{
	review_progress(engine, now);
	if (engine->phase != PHASE_IDLE && engine->backend->sweep_has_ended(engine))
		enter(engine, PHASE_IDLE);
	if (engine->phase == PHASE_IDLE)
		follow_role(engine);
}
