/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The plugin's state. OpenSM's sweeper (through events) and our worker thread (requests, timers)
 * take turns on it under `lock`. The worker writes to the fabric only between heavy sweeps.
 */
#ifndef IBTENANT_PLUGIN_CORE_PLUGIN_H
#define IBTENANT_PLUGIN_CORE_PLUGIN_H

#include <pthread.h>

#include "engine/core/alarm.h"
#include "engine/core/options.h"
#include "engine/ports/ports.h"
#include "plugin/smp/smp.h"
#include "policy/store.h"

enum phase {
	PHASE_IDLE,
	PHASE_DISCOVERING, /* a heavy sweep has begun */
	PHASE_CONFIGURING, /* its discovery has ended */
};

/* What the state folder told of the past at start-up. */
enum past {
	PAST_STORED,  /* a policy; also from the first round on */
	PAST_NONE,    /* nothing that is running counts, as before the first policy */
	PAST_UNKNOWN, /* nothing: the folder is new, or was lost */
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
	int64_t last_sweep_own_time; /* the part of it spent in the plugin */
	int64_t last_readback_time;  /* spent reading in the last full pass, without its pauses */
	int64_t last_verified;       /* wall time at which a pass last read every port, or 0 */
};

struct plugin {
	osm_opensm_t *osm;
	struct options options;
	pthread_mutex_t lock;      /* take it with plugin_lock() */
	pthread_mutex_t turnstile; /* keeps a busy thread from starving the other */

	struct log *log;
	struct smp_channel *smp;
	struct stored_state state;
	enum past past;
	struct policy *policy;       /* in force; policy_closed() if there never was a good one */
	struct decisions *decisions; /* NULL until the first sweep as master; then with a fabric */

	enum phase phase;
	int64_t phase_since; /* monotonic */
	bool master;         /* plugin->decisions describes a fabric that is ours to write to */
	struct statistics statistics;

	/* What opensm.conf asked for, where the plugin overrides it. */
	bool enforcement_configured;
	const char *configured_partition_file;

	struct port_list ports;
	struct buf alarms;
	bool snapshot_due; /* the log has missed what another master did */
	bool state_unsaved;
	bool state_taken; /* another OpenSM is using the state folder */

	/* Each is private to the file of its name. */
	struct disk *disk;
	struct persister *persister;
	struct features *features;
	struct partition_file *partition_file;
	struct generation *generation;
	struct files *files;
	struct mastership *mastership;
	struct absent *absent;
	struct reconciler *reconciler;
	struct sweep *sweep;
	struct drift *drift;
	struct inbox *inbox;
	struct worker *worker;
};

void plugin_lock(struct plugin *plugin);
void plugin_unlock(struct plugin *plugin);

/* Whether work outside a sweep may send changes to the fabric now. */
static inline bool plugin_may_write(const struct plugin *plugin)
{
	return plugin->master && !plugin->state.lapse && plugin->phase == PHASE_IDLE &&
	       !osm_exit_flag;
}

/* Writes to OpenSM's log; OSM_LOG_SYS goes to syslog too. The message is escaped. Any thread. */
void plugin_log(struct plugin *plugin, osm_log_level_t level, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Asks OpenSM for a heavy sweep, and returns at once. */
void plugin_request_sweep(struct plugin *plugin);

/* "master", "standby" or "discovering". */
const char *plugin_role(const struct plugin *plugin);

/* The reply to `status`, as ibtenant(8) describes it. NULL when out of memory. */
json_t *plugin_status(struct plugin *plugin);

#endif
