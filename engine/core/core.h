/* SPDX-License-Identifier: BSD-2-Clause */
/* The state that the parts of the engine share. engine/engine.h is the way in from outside. */
#ifndef IBTENANT_ENGINE_CORE_CORE_H
#define IBTENANT_ENGINE_CORE_CORE_H

#include <stdatomic.h>

#include "audit/record.h"
#include "engine/core/backend.h"
#include "engine/core/clock.h"
#include "engine/core/options.h"
#include "engine/core/port.h"
#include "engine/core/role.h"
#include "lib/base/array.h"
#include "lib/base/buf.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "policy/decide.h"
#include "policy/store.h"

/* What the running ports are compared with to find a lapse, by what the store had at start-up. */
enum baseline {
	BASELINE_STORED,  /* a policy; also from the first round on */
	BASELINE_NONE,    /* nothing that is running counts, as before the first policy */
	BASELINE_UNKNOWN, /* nothing: the store is new, or was lost */
};

/* What an open round is waiting for. See engine/round/round.h. */
enum round_step {
	ROUND_DONE,
	ROUND_REVOKING,
	ROUND_SAVING,
	ROUND_GRANTING,
	ROUND_RECORDING,
};

/* Counted since start-up. */
struct statistics {
	uint64_t applies;
	uint64_t applies_failed;
	int64_t apply_time; /* of all applies together */
	int64_t last_apply_time;
	uint64_t drifts;
	uint64_t readbacks;
	uint64_t snapshots;
	uint64_t sweeps;
	int64_t last_sweep_time;     /* of the last whole heavy sweep */
	int64_t last_sweep_own_time; /* the part of it spent in the engine */
	int64_t last_readback_time;  /* spent reading in the last full pass, without its pauses */
	int64_t last_verified;       /* wall time at which a pass last read every port, or 0 */
};

/*
 * The engine has no thread and no lock: its callers take turns (engine/service/service.h).
 *
 * - `policy` is `state.in_force` compiled, or policy_closed() while that is NULL.
 * - As master, `decisions` is `policy` evaluated on the fabric of the last sweep, and `ports` has
 *   one entry for each of its endports. In any other role, both may be old or missing.
 * - Once a round's features have had their prepare(), `policy`, `decisions`, `role` and the list
 *   of ports do not change until it ends.
 * - Any part may edit `state`. engine/store/persist.c alone saves it, and notices edits by itself.
 */
struct engine {
	/* The caller sets these before engine_open(), and leaves the rest zero. */
	const struct backend *backend;
	const struct clock *clock;
	struct store *store;
	struct shared_store *shared_store; /* NULL without osmtenant.store */
	struct clients *clients;
	struct options options;

	struct log *log;
	struct stored_state state;
	enum baseline baseline;
	struct policy *policy;
	struct decisions *decisions;
	struct port_list ports;

	enum role role;
	enum phase phase;
	int64_t phase_since; /* monotonic */
	enum round_step step;
	int64_t next_tick; /* monotonic */
	int64_t next_second;

	struct statistics statistics;
	size_t foreign_managers;     /* found outside management at the last look */
	uint64_t changes_queued;     /* since start-up */
	uint64_t changes_dequeued;   /* of those, begun, refused or withdrawn */
	uint64_t lapses;             /* since start-up */
	bool changes_wait_for_store; /* and not for their turn, so no sweep need give way to them */
	bool apply_waits;            /* an `apply` is among the rest */
	bool snapshot_due;           /* the log has missed what another master did */
	bool store_taken;            /* another manager is using the same store */
	bool discovery_blocked;      /* by a duplicate GUID; the back end sets and clears this */
	atomic_int sweeps_waiting;   /* for their turn; other threads may change this one member */

	/* Each is private to the file of its name. */
	struct absent *absent;
	struct alarms *alarms;
	struct deferreds *deferreds;
	struct drift *drift;
	struct faults *faults;
	struct features *features;
	struct files *files;
	struct forward *forward;
	struct generation *generation;
	struct inbox *inbox;
	struct mastership *mastership;
	struct peers *peers;
	struct persist *persist;
	struct roster *roster;
	struct rounds *rounds;
	struct safety_net *safety_net;
	struct shared *shared;
	struct sweep *sweep;
	struct traffic *traffic;
	struct violations *violations;
};

static inline int64_t engine_now(const struct engine *engine)
{
	return engine->clock->monotonic(engine->clock);
}

static inline int64_t engine_wall_time(const struct engine *engine)
{
	return engine->clock->wall(engine->clock);
}

static inline struct backend_settings engine_settings(const struct engine *engine)
{
	return engine->backend->settings(engine);
}

static inline void engine_request_sweep(struct engine *engine)
{
	engine->backend->request_sweep(engine);
}

static inline bool engine_is_stopping(const struct engine *engine)
{
	return engine->backend->is_stopping(engine);
}

static inline bool engine_is_master(const struct engine *engine)
{
	return engine->role == ROLE_MASTER;
}

static inline bool engine_is_standby(const struct engine *engine)
{
	return engine->role == ROLE_STANDBY || engine->role == ROLE_YIELDING;
}

static inline bool engine_is_discovering(const struct engine *engine)
{
	return engine->role == ROLE_STARTING || engine->role == ROLE_REDISCOVERING;
}

static inline bool engine_round_is_open(const struct engine *engine)
{
	return engine->step != ROUND_DONE;
}

/* Whether work outside a sweep may send changes to the fabric now. */
static inline bool engine_may_write(const struct engine *engine)
{
	return engine_is_master(engine) && !engine->state.lapse && engine->phase == PHASE_IDLE &&
	       !engine_is_stopping(engine);
}

static inline bool engine_may_start_round(const struct engine *engine)
{
	return engine_may_write(engine) && !engine_round_is_open(engine);
}

/* A duration in microseconds: `fallback` if missing, and -1 if malformed or out of range. */
int64_t member_duration(const json_t *body, const char *member, int64_t fallback);

/* As users see the role: "master", "standby" or "discovering". */
const char *engine_role_name(const struct engine *engine);
/* Writes to the subnet manager's log and to syslog. The message is escaped. Any thread. */
void engine_log(struct engine *engine, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Evaluates `policy` on `fabric`, which may be NULL. What the fabric has come to violate is no
 * error, and shows as refused ports. NULL when out of memory.
 */
struct decisions *engine_decide(const struct engine *engine, struct policy *policy,
				struct fabric *fabric);
/* A new reference to the decisions in force; on a standby, for the inventory. NULL likewise. */
struct decisions *engine_decisions(const struct engine *engine);

#endif
