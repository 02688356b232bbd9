/* SPDX-License-Identifier: BSD-2-Clause */
/* Takeovers, outages and losses, each from a site at rest to one at rest. */
#include "tests/sim/sharing.h"

#include "tests/sim/changes.h"
#include "tests/sim/episodes.h"
#include "tests/sim/faults.h"
#include "tests/sim/manager.h"
#include "tests/sim/outages.h"
#include "tests/sim/run.h"

static void reunion(void)
{
	STEP(start_standby);
	STEP(settle);
	STEP(await_merges);
}

void quiet_takeover(void)
{
	reunion();
	for (int rounds = 1 + draw(3); rounds; rounds--) {
		STEP(start_standby);
		STEP(lease);
		STEP(settle);
		STEP(take_over_quietly);
	}
}

static void change_master(void)
{
	static const struct kind ways[] = { KIND(crash, 3), KIND(restart, 1), KIND(hand_over, 3),
					    KIND(crash_in_change, 2) };

	take_one_of(ways, ARRAY_SIZE(ways));
	if (chance(70))
		STEP(linger);
}

void outage(void)
{
	static const struct kind faults[] = { KIND(stop_store, 4), KIND(cut_master_from_store, 4),
					      KIND(fill_store, 1), KIND(fail_writes, 2) };
	static const struct kind needs[] = { KIND(isolate, 3),       KIND(end_lease, 3),
					     KIND(shrink_tenant, 2), KIND(reboot, 3),
					     KIND(change, 2),        KIND(linger, 2) };

	STEP(start_standby);
	STEP(lease);
	for (int rounds = 1 + draw(3); rounds; rounds--) {
		take_one_of(faults, ARRAY_SIZE(faults));
		for (int count = 2 + draw(5); count; count--)
			take_one_of(needs, ARRAY_SIZE(needs));
		if (chance(60))
			change_master();
		if (chance(50))
			meanwhile();
	}
	reunion();
}

void lost_store(void)
{
	STEP(start_standby);
	STEP(snapshot_store);
	meanwhile();
	if (chance(50))
		change_master();
	if (chance(50))
		STEP(kill_standby);
	if (chance(30))
		STEP(crash);
	if (chance(40))
		STEP(wipe_store);
	else
		STEP(restore_store);
	for (int rounds = draw(3); rounds; rounds--) {
		STEP(lease);
		STEP(reboot);
		if (chance(50))
			meanwhile();
		change_master();
	}
	STEP(start_standby);
	STEP(linger);
	reunion();
}

static void restore_store_under_other(void)
{
	struct server *other = other_server(stage.master);

	manager_kill(stage.master);
	restore_store();
	operator_start(other);
	await_master();
}

/* The one manager that knows what the store has lost is away while the store grows again. */
void outgrown_store(void)
{
	reunion();
	STEP(snapshot_store);
	STEP(stop_standby);
	STEP(lease);
	STEP(change);
	await_replies();
	STEP(restore_store_under_other);
	for (int rounds = 1 + draw(3); rounds; rounds--) {
		meanwhile();
		STEP(restart);
	}
	STEP(start_standby);
	STEP(linger);
	reunion();
}
