/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers the engine from what the fake subnet manager knows, as plugin/backend.c does. */
#include "tests/sim/backend.h"

#include <string.h>

#include "engine/core/feature.h"
#include "tests/sim/links.h"
#include "tests/sim/run.h"
#include "tests/sim/subnet.h"

static struct process *process_of(const struct engine *engine)
{
	return &server_with(engine)->process;
}

static int own_hca(const struct engine *engine)
{
	return MANAGER_HCA + server_with(engine)->index;
}

static void *create_lookout(struct engine *engine)
{
	return server_with(engine);
}

static void tell_of_round(void *server, const struct change *change)
{
	TELL(round_began, server, change->origin->actor);
}

static int start(struct engine *engine)
{
	static const struct feature lookout = { .name = "lookout",
						.create = create_lookout,
						.prepare = tell_of_round };

	features_add(engine, &lookout);
	return 0;
}

static struct backend_settings settings(const struct engine *engine)
{
	return (struct backend_settings){
		.version = "simulated",
		.sm_guid = devices.ports[own_hca(engine)].guid,
		.former_master_guid = process_of(engine)->former_master,
	};
}

static void write_log(struct engine *engine, const char *line)
{
	if (!process_of(engine)->crashed)
		trace("  m%d: %.160s", server_with(engine)->index, line);
}

static bool is_stopping(const struct engine *engine)
{
	return process_of(engine)->stopping || process_of(engine)->crashed;
}

static bool take_hangup(struct engine *engine, struct control_peer *sender)
{
	if (!process_of(engine)->hangup)
		return false;
	process_of(engine)->hangup = false;
	*sender = (struct control_peer){ .pid = 1 };
	TELL(hangup_taken, server_with(engine));
	return true;
}

static json_t *posture(struct engine *engine)
{
	(void)engine;
	return json_array();
}

static void request_sweep(struct engine *engine)
{
	process_of(engine)->sweep_wanted = process_of(engine)->sweep_requested = true;
}

static bool sweep_has_ended(struct engine *engine)
{
	return process_of(engine)->stage == BETWEEN_SWEEPS;
}

static enum sm_state sm_state(struct engine *engine)
{
	return process_of(engine)->state;
}

static bool is_yielding(struct engine *engine)
{
	/* The sweep may have taken a head just now, and may go on to change that. */
	TELL(look, server_with(engine));
	return process_of(engine)->yielding;
}

static bool read_own_lids(struct engine *engine, struct own_lids *lids)
{
	struct endport *port = &devices.ports[own_hca(engine)];

	lids->lid = lids->former_lid = lid_of(own_hca(engine));
	if (!end_takes(&port->end, GET_PORT_INFO))
		return false;
	lids->master_lid = port->master_lid;
	return true;
}

static bool claims_mastership(struct engine *engine, uint64_t guid)
{
	for (const struct server *other = servers; other < servers + MANAGERS; other++)
		if (guid == devices.ports[MANAGER_HCA + other->index].guid)
			return has_route(server_with(engine), other->leaf) && acts_as_master(other);
	return false;
}

static struct fabric *fabric(struct engine *engine)
{
	if (process_of(engine)->no_memory_for_fabric)
		return NULL;
	return subnet_to_fabric(&process_of(engine)->subnet, settings(engine).sm_guid);
}

static enum link_state link_state(struct engine *engine, uint64_t guid)
{
	const struct subnet *subnet = &process_of(engine)->subnet;
	int index = subnet_index_of(subnet, guid);

	if (index == NONE || !subnet->ports[index].present)
		return LINK_GONE;
	return subnet->ports[index].active ? LINK_ACTIVE : LINK_NOT_ACTIVE;
}

static bool edge_is_orphaned(struct engine *engine, uint64_t switch_guid, uint8_t number)
{
	const struct subnet *subnet = &process_of(engine)->subnet;
	int edge;

	if (!switch_guid || link_state(engine, switch_guid) == LINK_GONE)
		return switch_guid;
	edge = (subnet_index_of(subnet, switch_guid) - LEAF_SWITCH) * LEAF_PORTS + number - 1;
	for (int i = 0; i < HCAS; i++)
		if (subnet->ports[i].present && subnet->ports[i].edge == edge)
			return false;
	return subnet->edge_active[edge];
}

static uint64_t port_with_lid(struct engine *engine, uint16_t lid)
{
	return lid && lid <= ENDPORTS ? process_of(engine)->subnet.ports[lid - 1].guid : 0;
}

static bool withhold(struct engine *engine, uint64_t guid)
{
	struct subnet *subnet = &process_of(engine)->subnet;
	int index = subnet_index_of(subnet, guid);

	if (index == NONE || index >= HCAS || index == own_hca(engine) ||
	    !subnet->ports[index].present)
		return false;
	subnet->ports[index].present = false;
	trace("  m%d withholds %s", server_with(engine)->index, devices.ports[index].name);
	tally("state", "a link is withheld");
	return true;
}

static struct pkeys walked_table(struct walk *walk, const struct cached_table *table)
{
	uint16_t *keys = arena_array(walk->arena, HCA_PKEYS, sizeof(*keys));

	must(keys, "allocate");
	memcpy(keys, table->entries, sizeof(table->entries));
	return (struct pkeys){ keys, HCA_PKEYS };
}

static int walk_fabric(struct engine *engine, struct walk *walk)
{
	struct server *server = server_with(engine);
	struct subnet subnet = { 0 };

	subnet_discover(server, &subnet);
	walk->arena = arena_new();
	walk->fabric = subnet_to_fabric(&subnet, server->process.former_master);
	must(walk->arena, "allocate");
	for (int i = 0; i < HCAS; i++) {
		const struct sighting *seen = &subnet.ports[i];

		if (!devices.ports[i].active || (devices.cut && side_of(i) != server->leaf))
			continue;
		if (seen->own.fresh && seen->at_edge.fresh)
			array_add(&walk->ports,
				  (struct walked_port){ .guid = seen->guid,
							.own = walked_table(walk, &seen->own),
							.edge = walked_table(walk, &seen->at_edge),
							.has_edge_table = true,
							.unenforced = !seen->enforcing });
		else
			walk->unread++;
	}
	TELL(walked, server);
	return 0;
}

static uint64_t packets_sent(const struct engine *engine)
{
	return process_of(engine)->packets;
}

const struct backend *backend_for(const struct server *server)
{
	static struct backend backends[MANAGERS];

	backends[server->index] = (struct backend){
		.synchronous = !server->resumable,
		.start = start,
		.settings = settings,
		.log = write_log,
		.is_stopping = is_stopping,
		.take_hangup = take_hangup,
		.posture = posture,
		.request_sweep = request_sweep,
		.sweep_has_ended = sweep_has_ended,
		.sm_state = sm_state,
		.is_yielding = is_yielding,
		.read_own_lids = read_own_lids,
		.claims_mastership = claims_mastership,
		.fabric = fabric,
		.link_state = link_state,
		.edge_is_orphaned = edge_is_orphaned,
		.port_with_lid = port_with_lid,
		.load_link = links_load,
		.check_routes = links_check_routes,
		.read_links = links_read_tables,
		.read_enforcement = links_read_enforcement,
		.enforce = links_enforce,
		.program = links_program,
		.withhold = withhold,
		.walk = walk_fabric,
		.packets_sent = packets_sent,
	};
	return &backends[server->index];
}
