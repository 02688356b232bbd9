/* SPDX-License-Identifier: BSD-2-Clause */
/* Faults of the shared store. */
#include "tests/sim/outages.h"

#include "tests/sim/changes.h"
#include "tests/sim/cluster.h"
#include "tests/sim/debts.h"
#include "tests/sim/faults.h"
#include "tests/sim/history.h"
#include "tests/sim/mailbox.h"
#include "tests/sim/manager.h"
#include "tests/sim/review.h"
#include "tests/sim/run.h"

static int64_t waits_until;

static bool has_waited(void)
{
	return run.now >= waits_until;
}

static void wait_for(int64_t duration)
{
	waits_until = run.now + duration;
	await(has_waited, "time stands still");
}

void linger(void)
{
	wait_for(chance(70) ? 4 * SECOND : 13 * SECOND);
}

static bool has_no_news(void)
{
	return cluster_is_quiet() && mailbox_is_empty();
}

void await_news(void)
{
	await(has_no_news, "the store does not come to rest");
	wait_for(SECOND);
	await(has_no_news, "the store does not come to rest");
}

void stop_store(void)
{
	cluster.down = true;
}

void cut_master_from_store(void)
{
	trace("  m%d is cut off from the store", stage.master->index);
	stage.master->cut_from_store = true;
}

void cut_from_store(void)
{
	struct server *server = &servers[draw(MANAGERS)];

	trace("  m%d is cut off from the store", server->index);
	server->cut_from_store = true;
}

void fill_store(void)
{
	cluster.full = true;
}

void slow_store(void)
{
	static const int64_t lags[] = { 0, 2, 20, 300, 2000 };

	cluster.lag = draw_from(lags) * MILLISECOND;
}

void fail_writes(void)
{
	cluster.failures = chance(50) ? 20 : 60;
}

void snapshot_store(void)
{
	cluster_take_snapshot();
}

void restore_store(void)
{
	cluster_go_back(true);
	history_note_went_back();
}

void wipe_store(void)
{
	cluster_go_back(false);
	history_note_went_back();
}

void kill_standby(void)
{
	struct server *server = &servers[draw(MANAGERS)];

	if (server != stage.master)
		manager_kill(server);
}

void await_merges(void)
{
	int64_t until = run.now + MINUTE;

	while (!stage_is_over() && debts_example()) {
		if (run.now > until)
			report("never merged", "%s", debts_example());
		turn();
	}
	history_note_reunion();
	tally("checked", "that nothing is left to merge");
}

static const struct server *former_master;

static bool has_new_master(void)
{
	return stage.master != former_master && acts_as_master(stage.master);
}

/* Leases may expire meanwhile, so only the other ports count. */
static unsigned int lasting_ports(const struct claim *claim)
{
	unsigned int hcas = (1U << HCAS) - 1;

	for (int i = 0; i < claim->lease_count; i++)
		for (int hca = 0; claim->leases[i]->duration && hca < HOST_HCAS; hca++)
			if (claim->leases[i]->tenant.hosts >> host_of(hca) & 1)
				hcas &= ~(1U << hca);
	return hcas;
}

static void review_takeover(const struct devices *before, unsigned int hcas)
{
	const struct stored_state *state = &stage.master->process.engine.state;
	const char *difference = review_difference(stage.master, false);

	for (int hca = 0; hca < HCAS; hca++) {
		const struct endport *port = &devices.ports[hca];

		if (hcas >> hca & 1 && port->edge != NONE &&
		    (port->end.writes != before->ports[hca].end.writes ||
		     edge_end_of(hca)->writes != before->edges[port->edge].end.writes))
			report("takeover", "m%d has written to %s", stage.master->index,
			       hca_text(hca));
	}
	if (state->doubt || state->notes.holds.count)
		report("takeover", "m%d has put ports in doubt", stage.master->index);
	if (difference)
		report("takeover", "%s", difference);
	if (cluster.head.mark.master != devices.ports[MANAGER_HCA + stage.master->index].guid)
		report("takeover", "m%d has not taken the epoch", stage.master->index);
	tally("checked", "a quiet takeover");
}

void take_over_quietly(void)
{
	struct devices before;
	unsigned int hcas;

	/* A lease may be expiring just now. */
	await_idle();
	before = devices;
	hcas = lasting_ports(&notes_of(stage.master)->claim);
	former_master = stage.master;
	if (chance(50))
		crash();
	else if (chance(50))
		restart();
	else
		hand_over();
	await(has_new_master, "no standby takes over");
	await_news();
	await_idle();
	if (!stage_is_over())
		review_takeover(&before, hcas);
}
