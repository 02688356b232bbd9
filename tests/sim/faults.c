/* SPDX-License-Identifier: BSD-2-Clause */
/* What goes wrong. */
#include "tests/sim/faults.h"

#include <errno.h>
#include <string.h>

#include "engine/ports/ports.h"
#include "engine/shared/commit.h"
#include "tests/sim/changes.h"
#include "tests/sim/cluster.h"
#include "tests/sim/disk.h"
#include "tests/sim/manager.h"
#include "tests/sim/run.h"

#define MOST_UNPLUGGED 4

static int count_unplugged(void)
{
	int count = 0;

	for (int hca = 0; hca < HOST_HCAS; hca++)
		count += devices.ports[hca].edge == NONE;
	return count;
}

int draw_hca(void)
{
	int hca;

	do
		hca = draw(HOST_HCAS);
	while (devices.ports[hca].edge == NONE);
	return hca;
}

void send_trap(void)
{
	for (int i = 0; i < MANAGERS; i++)
		servers[i].process.sweep_wanted = true;
}

/* Without a trap, the next light sweep finds the change. */
static void may_send_trap(void)
{
	if (chance(70))
		send_trap();
}

static void plug_back(int hca)
{
	const struct endport *port = &devices.ports[hca];

	if (port->edge == NONE && devices.edges[port->home].hca == NONE)
		devices_plug(hca, port->home);
}

void power(int host, bool on)
{
	for (int hca = 2 * host; hca < 2 * host + 2; hca++) {
		if (on) {
			plug_back(hca);
			continue;
		}
		devices_unplug(hca);
		end_reset(&devices.ports[hca].end);
	}
	send_trap();
}

void sweep(void)
{
	stage.master->process.sweep_wanted = true;
}

void flap(void)
{
	devices_flap(chance(10) ? STORAGE_HCA : draw_hca());
	may_send_trap();
}

/* A table is written in whole blocks, so a round may write back what it has just read. */
static bool may_be_written_back(int hca)
{
	const struct engine *engine = &stage.master->process.engine;
	const struct tracked_port *port = ports_lookup(&engine->ports, devices.ports[hca].guid);

	return engine_round_is_open(engine) && port &&
	       (!port->recorded || commit_standing(engine) == STANDING_NO_EPOCH);
}

void reboot(void)
{
	int hca = draw_hca();

	if (is_awake(stage.master) && may_be_written_back(hca))
		return;
	devices_flap(hca);
	end_reset(&devices.ports[hca].end);
	may_send_trap();
}

void unplug(void)
{
	if (count_unplugged() < MOST_UNPLUGGED)
		devices_unplug(draw_hca());
	may_send_trap();
}

void plug(void)
{
	for (int hca = 0; hca < HOST_HCAS; hca++)
		if (chance(60))
			plug_back(hca);
	may_send_trap();
}

static bool is_anybodys(int edge)
{
	for (int hca = 0; hca < HCAS; hca++)
		if (hca != STRANGER && devices.ports[hca].home == edge)
			return true;
	return false;
}

/* Into a free switch port, or trading places with another HCA. */
void recable(void)
{
	int hca = draw_hca(), other = draw_hca(), from = devices.ports[hca].edge, to;

	devices_unplug(hca);
	if (other != hca && chance(60)) {
		to = devices.ports[other].edge;
		devices_unplug(other);
		devices_plug(other, from);
	} else {
		do
			to = draw(EDGES);
		while (is_anybodys(to));
	}
	devices_plug(hca, to);
	may_send_trap();
}

void swap_hca(void)
{
	int hca = draw_hca();

	if (devices.guids == GUIDS)
		return;
	devices_unplug(hca);
	devices.ports[hca].guid = GUID(devices.guids++);
	end_reset(&devices.ports[hca].end);
	judge_forget_hca(hca);
	plug_back(hca);
	may_send_trap();
}

void lose_uplink(void)
{
	devices_set_cut(devices.cut);
	may_send_trap();
}

void lose_packets(void)
{
	static const unsigned int kinds[] = { GET_PKEYS,     SET_PKEYS,
					      SET_PKEYS,     GET_PKEYS | SET_PKEYS,
					      GET_PORT_INFO, SET_PORT_INFO,
					      ANY_PACKET };
	static const int counts[] = { 1, 4, 10, -1, -1 };
	struct loss loss = { .packets = draw_from(kinds) };
	int hca = draw_hca(), where = draw(10);

	loss.skip = chance(30) ? 2 : 0;
	loss.count = draw_from(counts);
	if (where < 2)
		devices.loss = (struct loss){ loss.packets & (GET_PKEYS | SET_PKEYS), loss.skip,
					      loss.count < 0 ? 3 : loss.count };
	else if (where < 6)
		devices.ports[hca].end.loss = loss;
	else
		edge_end_of(hca)->loss = loss;
	trace("  packets %#x are lost %d times at %s%s", loss.packets, loss.count,
	      where < 2 ? "any port" : devices.ports[hca].name, where < 6 ? "" : "'s edge port");
}

static void tamper(struct end *end, const uint16_t *keys, int first)
{
	memset(end->entries, 0, sizeof(end->entries));
	memcpy(end->entries + first % (end->size - TENANT_KEYS), keys, 4 * sizeof(*keys));
	end->drifted |= end_recount(end);
	/* No write to the usual slots takes a copy away. */
	if (first)
		end->drifted = end->keys;
	end->tampered = true;
}

void drift(void)
{
	const uint16_t tenant = FULL | TENANT_KEY(draw(TENANT_KEYS));
	const uint16_t tables[][4] = {
		{ FULL | DEFAULT_KEY },
		{ DEFAULT_KEY },
		{ tenant, DEFAULT_KEY },
		{ DEFAULT_KEY, FULL | STORAGE_KEY },
		{ FULL | TENANT_KEY(0), FULL | TENANT_KEY(1), FULL | TENANT_KEY(2), DEFAULT_KEY },
	};
	const uint16_t *keys = draw_from(tables);
	int hca = draw_hca(), ends = 1 + draw(3), first = chance(30) ? 40 : 0;

	if (is_awake(stage.master) && may_be_written_back(hca))
		return;
	if (ends & 1)
		tamper(&devices.ports[hca].end, keys, first);
	if (ends & 2)
		tamper(edge_end_of(hca), keys, first);
	if (chance(15))
		devices.edges[devices.ports[hca].edge].enforcing = false;
	trace("  drift: %s", hca_text(hca));
}

void fail_disk(void)
{
	stage.master->disk_error = chance(50) ? ENOSPC : EROFS;
}

void hang_disk(void)
{
	if (chance(75))
		stage.master->disk_hangs = true;
	else
		stage.master->files_hang = true;
}

void slow_disk(void)
{
	static const int64_t delays[] = { 0, 0, 2, 30, 300 };

	stage.master->disk_delay = draw_from(delays) * MILLISECOND;
}

void fail_backend(void)
{
	stage.master->program_failures = chance(50) ? 10 : 40;
}

void step_clock(void)
{
	static const int64_t offsets[] = { -48 * HOUR, -HOUR,    -2 * SECOND, 0,
					   2 * SECOND, 2 * HOUR, 48 * HOUR };

	stage.master->wall_offset = draw_from(offsets);
}

void mend(void)
{
	cluster_mend();
	mend_all_but_store();
}

void mend_all_but_store(void)
{
	devices_mend();
	for (int i = 0; i < MANAGERS; i++) {
		disk_mend(&servers[i]);
		servers[i].program_failures = 0;
	}
}

void crash(void)
{
	manager_kill(stage.master);
}

void crash_in_change(void)
{
	struct server *server = stage.master;

	if (chance(50))
		server->process.writes_left = 1 + draw(12);
	else
		server->process.syncs_left = 1 + draw(4);
	change();
	for (int turns = 0; turns < 10 && server->process.running; turns++)
		managers_turn(20 * MILLISECOND);
	manager_kill(server);
}

void restart(void)
{
	manager_stop(stage.master);
}

void start_standby(void)
{
	mend();
	await_master();
	favourite = stage.master;
	for (struct server *standby = servers; standby < servers + MANAGERS; standby++) {
		if (standby == favourite || !exists(standby))
			continue;
		write_files(standby, stage.policy);
		if (!standby->process.running)
			operator_start(standby);
		if (!standby->shares)
			operator_ask(standby, (struct change_request){ .verb = APPLY });
	}
	await_replies();
}

void kill_others(void)
{
	for (struct server *other = servers; other < servers + MANAGERS; other++)
		if (other != stage.master)
			manager_kill(other);
}

void stop_standby(void)
{
	await_master();
	kill_others();
}

void hand_over(void)
{
	favourite = other_server(stage.master);
	sweep();
}

void back_up(void)
{
	disk_back_up(stage.master);
	notes_back_up(stage.master);
}
