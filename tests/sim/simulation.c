/* SPDX-License-Identifier: BSD-2-Clause */
/* Sets a site up as its seed says, and takes it down again. */
#include "tests/sim/simulation.h"

#include "tests/sim/changes.h"
#include "tests/sim/cluster.h"
#include "tests/sim/disk.h"
#include "tests/sim/ledger.h"
#include "tests/sim/manager.h"
#include "tests/sim/run.h"

/* Log files end by age, as their size depends on the host's name and on random signatures. */
#define OPTIONS "osmtenant.verify_interval=3 osmtenant.disk_timeout=1 osmtenant.audit_retention=30s"

static void set_up(uint64_t seed, long steps, bool shares)
{
	run_begin(seed);
	disks_create();
	servers_reset();
	devices_reset();
	if (shares && seed & 8)
		devices_add_third_manager();
	cluster.lag = shares ? 2 * MILLISECOND : 0;
	operator_reset();
	for (int i = 0; i < MANAGERS; i++) {
		servers[i].options = seed & 1 ? OPTIONS " osmtenant.reload=apply" : OPTIONS;
		servers[i].shares = shares;
		servers[i].resumable = seed & 2;
		servers[i].disk_delay = seed & 2 ? 2 * MILLISECOND : 0;
	}
	tally("seed", seed & 2 ? "resumable" : "synchronous");
	tally("seed", !shares ? "no store" : seed & 8 ? "a store for three" : "a store for two");
	favourite = &servers[0];
	stage = (struct stage){ .limit = steps,
				.master = favourite,
				.policy = model_publish(model_first()) };
	write_files(stage.master, stage.policy);
	operator_start(stage.master);
	await_master();
}

long simulate(uint64_t seed, long steps, const char *only, bool with_store)
{
	set_up(seed, steps, with_store || seed & 4 || episode_needs_store(only));
	while (!stage_is_over())
		take_next(only);
	for (int i = 0; i < MANAGERS; i++) {
		manager_stop(&servers[i]);
		ledger_check_nothing_lost(&servers[i]);
	}
	cluster_reset();
	operator_reset();
	disks_remove();
	return stage.steps < steps ? stage.steps : steps;
}
