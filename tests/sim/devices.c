/* SPDX-License-Identifier: BSD-2-Clause */
/* Cables, tables and lost packets. */
#include "tests/sim/devices.h"

#include <stdio.h>
#include <string.h>

#include "tests/sim/run.h"

#define TIMEOUT (20 * MILLISECOND)

struct devices devices;

keys_t end_recount(struct end *end)
{
	keys_t before = end->keys;

	end->keys = 0;
	for (int i = 0; i < end->size; i++)
		if (end->entries[i])
			end->keys |= keys_of(end->entries[i]);
	end->drifted &= end->keys;
	return end->keys & ~before;
}

void end_reset(struct end *end)
{
	memset(end->entries, 0, sizeof(end->entries));
	end->entries[0] = FULL | DEFAULT_KEY;
	end->drifted = 0;
	end_recount(end);
}

static bool is_lost(struct loss *loss, enum packet packet)
{
	if (!(loss->packets & packet) || !loss->count)
		return false;
	if (loss->skip) {
		loss->skip--;
		return false;
	}
	loss->count -= loss->count > 0;
	return true;
}

bool end_takes(struct end *end, enum packet packet)
{
	if (!is_lost(&end->loss, packet) && !is_lost(&devices.loss, packet))
		return true;
	run.now += TIMEOUT;
	return false;
}

void devices_unplug(int hca)
{
	struct endport *port = &devices.ports[hca];

	if (port->edge == NONE)
		return;
	trace("  %s is unplugged", port->name);
	devices.edges[port->edge].hca = NONE;
	port->edge = NONE;
	port->active = false;
	port->flaps++;
	devices.changes++;
}

void devices_plug(int hca, int edge)
{
	struct endport *port = &devices.ports[hca];

	must(port->edge == NONE && devices.edges[edge].hca == NONE, "put two cables in one port");
	trace("  %s is plugged into leaf%d/%d", port->name, edge / LEAF_PORTS,
	      edge % LEAF_PORTS + 1);
	port->edge = port->home = edge;
	devices.edges[edge].hca = hca;
	devices.changes++;
}

void devices_flap(int hca)
{
	struct endport *port = &devices.ports[hca];

	trace("  %s flaps", port->name);
	port->active = false;
	port->flaps++;
	devices.changes++;
}

void devices_set_cut(bool cut)
{
	devices.cut = cut;
	devices.routes++;
	devices.changes++;
}

void devices_mend(void)
{
	devices.loss = (struct loss){ 0 };
	for (int i = 0; i < ENDPORTS; i++)
		devices.ports[i].end.loss = devices.loss;
	for (int i = 0; i < EDGES; i++)
		devices.edges[i].end.loss = devices.loss;
}

static void add_endport(int index)
{
	static const char *const others[] = { "rack2:mlx5_0", "stor1:mlx5_0", "mgmt0:mlx5_0",
					      "mgmt1:mlx5_0", "mgmt2:mlx5_0", "leaf0",
					      "leaf1",        "spine" };
	struct endport *port = &devices.ports[index];

	if (index < HOST_HCAS)
		(void)sprintf(port->name, "h%c:mlx5_%c", '0' + index / 2, '0' + index % 2);
	else
		(void)snprintf(port->name, sizeof(port->name), "%s", others[index - HOST_HCAS]);
	port->guid = GUID(devices.guids++);
	port->edge = port->home = NONE;
	port->active = index >= HCAS;
	port->end.size = index < HCAS ? HCA_PKEYS : SWITCH_PKEYS;
	end_reset(&port->end);
}

void devices_reset(void)
{
	memset(&devices, 0, sizeof(devices));
	for (int i = 0; i < EDGES; i++) {
		devices.edges[i] = (struct edge){ .end.size = EDGE_PKEYS, .hca = NONE };
		end_reset(&devices.edges[i].end);
	}
	for (int i = 0; i < ENDPORTS; i++)
		add_endport(i);
	for (int hca = 0; hca < HOST_HCAS; hca++)
		devices_plug(hca, hca % 2 * LEAF_PORTS + host_of(hca));
	for (int leaf = 0; leaf < LEAVES; leaf++)
		devices_plug(MANAGER_HCA + leaf, leaf * LEAF_PORTS + HOSTS);
	devices_plug(STORAGE_HCA, HOSTS + 1);
}

void devices_add_third_manager(void)
{
	devices_plug(MANAGER_HCA + 2, HOSTS + 2);
}

int side_of(int port)
{
	return port < HCAS ? devices.ports[port].home / LEAF_PORTS : port == LEAF_SWITCH + 1;
}

keys_t exposure_of(int hca)
{
	const struct endport *port = &devices.ports[hca];

	return port->active ? end_written(&port->end) | end_written(edge_end_of(hca)) : 0;
}

const char *hca_text(int hca)
{
	static char texts[2][640];
	static unsigned int next;
	const struct endport *port = &devices.ports[hca];
	char *text = texts[next++ % 2];

	(void)snprintf(text, sizeof(texts[0]), "%s (%s; edge port %s%s)", port->name,
		       keys_text(port->end.keys),
		       keys_text(port->edge == NONE ? 0 : edge_end_of(hca)->keys),
		       port->active ? "" : "; not Active");
	return text;
}
