/* SPDX-License-Identifier: BSD-2-Clause */
/* Discovery, and the end of a sweep. */
#include "tests/sim/subnet.h"

#include <string.h>

#include "tests/sim/run.h"

static void read_table(struct end *end, struct cached_table *cache)
{
	cache->fresh = end_takes(end, GET_PKEYS);
	if (cache->fresh)
		memcpy(cache->entries, end->entries, sizeof(cache->entries));
}

static void discover_port(const struct server *server, struct sighting *seen, int index)
{
	struct endport *port = &devices.ports[index];
	bool is_new = !seen->present || seen->guid != port->guid || seen->edge != port->edge;

	if ((devices.cut && side_of(index) != server->leaf) ||
	    (index < HCAS && port->edge == NONE) || !end_takes(&port->end, GET_NODE_INFO)) {
		seen->present = false;
		return;
	}
	if (is_new)
		*seen = (struct sighting){ .guid = port->guid,
					   .present = true,
					   .edge = port->edge };
	seen->arrived = is_new;
	seen->active = port->active;
	seen->flaps = port->flaps;
	seen->master_lid = port->master_lid;
	seen->is_sm = index >= MANAGER_HCA && index < HCAS &&
		      servers[index - MANAGER_HCA].process.running;
	seen->enforcing = index < HCAS && devices.edges[port->edge].enforcing;
	seen->own.fresh = seen->at_edge.fresh = false;
	if (!is_new && port->active && !server->process.reads_all)
		return;
	read_table(&port->end, &seen->own);
	if (index < HCAS)
		read_table(edge_end_of(index), &seen->at_edge);
}

void subnet_discover(struct server *server, struct subnet *subnet)
{
	subnet->routes = devices.routes;
	subnet->changes = devices.changes;
	for (int i = 0; i < ENDPORTS; i++)
		discover_port(server, &subnet->ports[i], i);
	for (int i = 0; i < EDGES; i++) {
		int hca = devices.edges[i].hca;

		/* A link with nobody on it keeps the light sweeps from resting. */
		if (hca != NONE && !subnet->ports[hca].present && has_route(server, i / LEAF_PORTS))
			subnet->changes = devices.changes - 1;
		subnet->edge_active[i] = hca != NONE && devices.ports[hca].active;
	}
}

static bool bring_up_port(struct server *server, int index)
{
	struct sighting *seen = &server->process.subnet.ports[index];
	struct endport *port = &devices.ports[index];

	/* A link that has flapped since discovery waits for the next sweep: see README.md. */
	if (!has_route(server, side_of(index)) || seen->flaps != port->flaps ||
	    !end_takes(&port->end, SET_PORT_INFO))
		return false;
	/* OpenSM writes only what differs from its last reading. */
	if (!seen->active || seen->master_lid != lid_of(MANAGER_HCA + server->index)) {
		port->master_lid = lid_of(MANAGER_HCA + server->index);
		if (index >= MANAGER_HCA && index < HCAS && index != MANAGER_HCA + server->index)
			TELL(usurped, &servers[index - MANAGER_HCA]);
	}
	if (!port->active && !seen->active) {
		port->active = true;
		trace("  m%d activates %s", server->index, hca_text(index));
		TELL(gained, server, index, exposure_of(index));
	}
	seen->active = true;
	if (index < HCAS)
		server->process.subnet.edge_active[seen->edge] = true;
	return true;
}

static void take_down_lost_links(struct server *server)
{
	struct subnet *subnet = &server->process.subnet;

	for (int edge = 0; edge < EDGES; edge++) {
		int hca = devices.edges[edge].hca, side = edge / LEAF_PORTS;

		if (!subnet->edge_active[edge] || hca == NONE || subnet->ports[hca].present ||
		    !subnet->ports[LEAF_SWITCH + side].present || !has_route(server, side))
			continue;
		devices_flap(hca);
		subnet->edge_active[edge] = false;
	}
}

bool subnet_bring_up(struct server *server)
{
	bool clean = true;

	take_down_lost_links(server);
	for (int i = 0; i < ENDPORTS; i++)
		if (server->process.subnet.ports[i].present)
			clean &= bring_up_port(server, i);
	return clean;
}

static struct fabric_port *add_endport(struct fabric *fabric, const struct sighting *seen,
				       int index)
{
	bool is_hca = index < HCAS;
	char description[sizeof(devices.ports[0].name)];
	struct fabric_node *node;
	struct fabric_port *port;

	memcpy(description, devices.ports[index].name, sizeof(description));
	if (is_hca)
		*strchrnul(description, ':') = ' ';
	node = fabric_add_node(fabric, is_hca ? NODE_CA : NODE_SWITCH, seen->guid - is_hca,
			       is_hca ? 1 : LEAF_PORTS + 1, description);
	must(node, "allocate");
	port = &node->ports[is_hca];
	port->guid = seen->guid;
	port->lid = lid_of(index);
	port->master_lid = seen->master_lid;
	port->is_sm = seen->is_sm;
	port->pkey_capacity = devices.ports[index].end.size;
	return port;
}

struct fabric *subnet_to_fabric(const struct subnet *subnet, uint64_t sm_guid)
{
	struct fabric_port *ports[ENDPORTS] = { 0 };
	struct fabric *fabric = fabric_new();

	must(fabric, "allocate");
	for (int i = 0; i < ENDPORTS; i++)
		if (subnet->ports[i].present)
			ports[i] = add_endport(fabric, &subnet->ports[i], i);
	for (int i = 0; i < HCAS; i++) {
		int edge = subnet->ports[i].edge;
		struct fabric_port *leaf = ports[i] ? ports[LEAF_SWITCH + edge / LEAF_PORTS] : NULL;

		if (leaf)
			fabric_link(ports[i], &leaf->node->ports[edge % LEAF_PORTS + 1]);
	}
	for (int leaf = 0; ports[SPINE_SWITCH] && leaf < LEAVES; leaf++)
		if (ports[LEAF_SWITCH + leaf])
			fabric_link(&ports[LEAF_SWITCH + leaf]->node->ports[LEAF_PORTS + 1],
				    &ports[SPINE_SWITCH]->node->ports[leaf + 1]);
	fabric->sm_guid = sm_guid;
	must(!fabric_finish(fabric), "allocate");
	return fabric;
}

int subnet_index_of(const struct subnet *subnet, uint64_t guid)
{
	for (int i = 0; i < ENDPORTS; i++)
		if (subnet->ports[i].guid == guid)
			return i;
	return NONE;
}
