/* SPDX-License-Identifier: BSD-2-Clause */
/* The engine's life, its timers, and the way from each event to the part that handles it. */
#include "engine/engine.h"

#include "engine/core/alarm.h"
#include "engine/core/feature.h"
#include "engine/faults/faults.h"
#include "engine/generation/files.h"
#include "engine/generation/generation.h"
#include "engine/ports/absent.h"
#include "engine/request/deferred.h"
#include "engine/request/forward.h"
#include "engine/request/inbox.h"
#include "engine/request/posture.h"
#include "engine/request/timers.h"
#include "engine/round/drift.h"
#include "engine/round/round.h"
#include "engine/shared/shared.h"
#include "engine/store/persist.h"
#include "engine/store/safety_net.h"
#include "engine/sweep/sweep.h"
#include "engine/trust/mastership.h"
#include "engine/trust/standby.h"
#include "engine/watch/traffic.h"
#include "engine/watch/violations.h"

static void record_start_of(struct engine *engine)
{
	const struct options *options = &engine->options;
	const struct recorder recorder = options_recorder(options);
	const struct backend_settings settings = engine_settings(engine);

	record_start(engine->log, &recorder,
		     json_pack("{so so so ss sI}", "opensm", json_text(settings.version), "sm_guid",
			       json_guid(settings.sm_guid), "policy_dir",
			       json_text(options->policy_dir), "reload",
			       options->reload_on_hangup ? "sweep" : "apply", "verify_interval_us",
			       (json_int_t)options->verify_interval));
}

static void report_bad_options(struct engine *engine, const struct diags *diags)
{
	for (size_t i = 0; i < diags->list.count; i++) {
		const char *message = diags->list.items[i].message;

		alarm_raise(engine, ALARM_OPTIONS, message,
			    "correct event_plugin_options in opensm.conf and restart OpenSM; until "
			    "then only `ibtenant apply` changes the policy",
			    "%s", message);
	}
}

int engine_open(struct engine *engine, const struct diags *bad_options)
{
	static int (*const parts[])(struct engine * engine) = {
		safety_net_create, generation_create, absent_create, files_create,
		mastership_create, rounds_create,     drift_create,  inbox_create,
		sweep_create,      features_create,   shared_create, deferred_create,
		forward_create,
	};
	int error = alarms_create(engine);

	error = error ? error : persist_create(engine);
	if (error)
		return error;
	record_start_of(engine);
	report_bad_options(engine, bad_options);
	for (size_t i = 0; !error && i < ARRAY_SIZE(parts); i++)
		error = parts[i](engine);
	return error;
}

int engine_start(struct engine *engine)
{
	static const struct feature *const features[] = { &standby_feature, &violations_feature,
							  &traffic_feature, &faults_feature,
							  &posture_feature };
	int error = engine->backend->start(engine);

	if (error)
		return error;
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		features_add(engine, features[i]);
	shared_start(engine);
	persist(engine, NULL);
	return 0;
}

void engine_close(struct engine *engine)
{
	inbox_destroy(engine);
	deferred_destroy(engine);
	forward_destroy(engine);
	features_destroy(engine);
	rounds_save_last(engine);
	/* A standby follows without waiting for its disk, so its last head may not be saved yet. */
	if (engine->shared && engine_is_standby(engine))
		persist(engine, NULL);
	persist_destroy(engine);

	shared_destroy(engine);
	sweep_destroy(engine);
	drift_destroy(engine);
	rounds_destroy(engine);
	mastership_destroy(engine);
	files_destroy(engine);
	absent_destroy(engine);
	generation_destroy(engine);
	safety_net_destroy(engine);
	alarms_destroy(engine);
}

void engine_submit(struct engine *engine, uint64_t ticket, const struct control_peer *principal,
		   json_t *body)
{
	inbox_submit(engine, ticket, principal, body);
}

static void run_timers(struct engine *engine, int64_t now)
{
	engine->next_tick = now + ENGINE_TICK;
	mastership_tick(engine, now);
	sweep_tick(engine, now);
	files_tick(engine, now);
	roll_back_if_overdue(engine);
	rounds_tick(engine, now);
	features_tick(engine, now);
	if (now >= engine->next_second) {
		engine->next_second = now + SECOND;
		end_expired_leases(engine);
		alarms_tick(engine, now);
	}
	inbox_tick(engine, now);
	forward_tick(engine, now);
	shared_tick(engine);
	persist_tick(engine, now);
}

static bool run_change(struct engine *engine)
{
	if (!inbox_has_change(engine))
		return false;
	/* The role may have changed since the last tick. */
	sweep_tick(engine, engine_now(engine));
	inbox_run_change(engine);
	return true;
}

bool engine_work(struct engine *engine)
{
	bool more;

	shared_work(engine);
	round_resume(engine);
	inbox_resume(engine);
	deferred_release(engine, engine_now(engine));
	rounds_follow_commit(engine);
	inbox_collect_forwarded(engine);
	more = run_change(engine) || drift_step(engine, engine_now(engine));
	/* Other work goes first, but holds the timers up for one tick at most. */
	if (engine_now(engine) >= engine->next_tick + (more ? ENGINE_TICK : 0))
		run_timers(engine, engine_now(engine));
	faults_refresh(engine);
	deferred_release(engine, engine_now(engine));
	/* A feature that works in slices may have used up a whole tick. */
	return more || engine_now(engine) >= engine->next_tick;
}

void engine_programmed(struct engine *engine, enum program_result result)
{
	round_programmed(engine, result);
	inbox_resume(engine);
}

void engine_sweep_ended(struct engine *engine)
{
	sweep_end(engine);
	files_note_hangup(engine);
}

void engine_discovery_began(struct engine *engine)
{
	/* Sweeps in a row must not starve the timers. */
	roll_back_if_overdue(engine);
	end_expired_leases(engine);
	sweep_begin(engine);
}

void engine_fabric_found(struct engine *engine)
{
	sweep_configure(engine);
	faults_refresh(engine);
}

void engine_routed(struct engine *engine)
{
	features_routed(engine);
}

void engine_fabric_settled(struct engine *engine, bool clean)
{
	sweep_settle(engine, clean);
}
