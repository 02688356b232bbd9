/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads and writes tables, a block at a time. */
#include "tests/sim/links.h"

#include <errno.h>
#include <string.h>

#include "tests/sim/run.h"
#include "tests/sim/subnet.h"

#define TRIES 3

/* One of a link's two tables, and the way to it. */
struct target {
	struct server *server;
	uint64_t guid;
	struct table *table;
	struct cached_table *cache;
	struct end *end; /* NULL if no packet gets there */
	int hca;         /* that is on the link now, or NONE */
};

static void load_table(struct arena *arena, const struct cached_table *cache, uint16_t size,
		       bool in_sweep, struct table *table)
{
	table->size = table->room = size;
	table->actual = arena_array(arena, 2 * (size_t)size, sizeof(uint16_t));
	must(table->actual, "allocate");
	table->wanted = table->actual + size;
	table->fresh = in_sweep && cache->fresh;
	memcpy(table->actual, cache->entries, size * sizeof(uint16_t));
	memcpy(table->wanted, cache->entries, size * sizeof(uint16_t));
}

int links_load(struct engine *engine, struct arena *arena, uint64_t guid, struct link_tables *link)
{
	const struct subnet *subnet = &server_with(engine)->process.subnet;
	int index = subnet_index_of(subnet, guid);
	bool in_sweep = engine->phase == PHASE_CONFIGURING;
	const struct sighting *seen;

	*link = (struct link_tables){ .guid = guid, .switch_guid = guid };
	if (index == NONE || !subnet->ports[index].present)
		return -ENOENT;
	seen = &subnet->ports[index];
	link->active = seen->active;
	load_table(arena, &seen->own, devices.ports[index].end.size, in_sweep, &link->own);
	if (index >= HCAS)
		return 0;
	load_table(arena, &seen->at_edge, EDGE_PKEYS, in_sweep, &link->edge);
	link->switch_guid = devices.ports[LEAF_SWITCH + seen->edge / LEAF_PORTS].guid;
	link->edge.switch_port = (uint8_t)(seen->edge % LEAF_PORTS + 1);
	link->enforceable = ENFORCE_BOTH;
	link->enforced = seen->enforcing ? ENFORCE_BOTH : 0;
	return 0;
}

static struct sighting *sighting_of(struct server *server, const struct link_tables *link)
{
	return &server->process.subnet.ports[subnet_index_of(&server->process.subnet, link->guid)];
}

static bool has_route_to(const struct server *server, const struct link_tables *link)
{
	return has_route(server, link->switch_guid == devices.ports[LEAF_SWITCH + 1].guid);
}

static struct target target_of(struct server *server, struct link_tables *link, bool at_edge)
{
	struct sighting *seen = sighting_of(server, link);
	struct target target = { server, link->guid, &link->own, &seen->own, NULL, NONE };

	if (seen->edge == NONE)
		target.end = &devices.ports[seen - server->process.subnet.ports].end;
	else
		target.hca = devices.edges[seen->edge].hca;
	if (target.hca != NONE)
		target.end = &devices.ports[target.hca].end;
	if (at_edge) {
		target.table = &link->edge;
		target.cache = &seen->at_edge;
		target.end = seen->edge == NONE ? NULL : &devices.edges[seen->edge].end;
	}
	if (!has_route_to(server, link))
		target.end = NULL;
	return target;
}

static bool send(const struct target *target, enum packet packet)
{
	struct process *process = &target->server->process;

	process->packets++;
	return !process->crashed && target->end && end_takes(target->end, packet);
}

static size_t block_bytes(const struct table *table)
{
	return (table->size < BLOCK_PKEYS ? table->size : BLOCK_PKEYS) * sizeof(uint16_t);
}

static bool block_differs(const struct table *table, int first)
{
	return memcmp(table->actual + first, table->wanted + first, block_bytes(table)) != 0;
}

static void write_block(const struct target *target, int first)
{
	struct server *server = target->server;
	keys_t added;

	TELL(look, server);
	if (!survives(server, &server->process.writes_left) || !target->end ||
	    !send(target, SET_PKEYS))
		return;
	memcpy(target->end->entries + first, target->table->wanted + first,
	       block_bytes(target->table));
	target->end->writes++;
	added = end_recount(target->end);
	trace("  m%d writes %s%s: %s", server->index,
	      target->hca == NONE ? "a port with no HCA" : devices.ports[target->hca].name,
	      target->table->switch_port ? "'s edge port" : "", keys_text(target->end->keys));
	TELL(written, server, target->guid, added);
	if (target->hca != NONE && devices.ports[target->hca].active)
		TELL(gained, server, target->hca, added);
}

static void write_table(struct target target)
{
	for (int first = 0; first < target.table->size; first += BLOCK_PKEYS)
		if (!target.table->left_alone && block_differs(target.table, first))
			write_block(&target, first);
}

/* Reads a table that is not fresh, and else the blocks that differ. Returns whether it asked. */
static bool read_table(struct target target)
{
	struct table *table = target.table;
	bool whole = !table->fresh, asked = false, lost = false;

	if (table->left_alone)
		return false;
	for (int first = 0; first < table->size; first += BLOCK_PKEYS) {
		if (!whole && !block_differs(table, first))
			continue;
		asked = true;
		if (!send(&target, GET_PKEYS)) {
			lost = true;
			continue;
		}
		memcpy(table->actual + first, target.end->entries + first, block_bytes(table));
		memcpy(target.cache->entries + first, table->actual + first, block_bytes(table));
	}
	if (asked) {
		table->fresh = !lost;
		table->silent = lost;
	}
	return asked;
}

static void write_links(struct server *server, struct link_tables *const *links, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (links[i]->cut_off)
			continue;
		write_table(target_of(server, links[i], true));
		write_table(target_of(server, links[i], false));
	}
}

static bool read_links(struct server *server, struct link_tables *const *links, size_t count)
{
	bool asked = false;

	for (size_t i = 0; i < count; i++) {
		if (links[i]->cut_off)
			continue;
		asked |= read_table(target_of(server, links[i], true));
		asked |= read_table(target_of(server, links[i], false));
	}
	return asked;
}

void links_check_routes(struct engine *engine, struct link_tables *const *links, size_t count)
{
	for (size_t i = 0; i < count; i++)
		links[i]->cut_off = !has_route_to(server_with(engine), links[i]);
}

void links_read_tables(struct engine *engine, struct link_tables *const *links, size_t count)
{
	for (size_t i = 0; i < count; i++)
		links[i]->own.fresh = links[i]->edge.fresh = false;
	read_links(server_with(engine), links, count);
}

static void read_enforcement(struct server *server, struct link_tables *link)
{
	struct target target = target_of(server, link, true);
	struct sighting *seen = sighting_of(server, link);

	if (!send(&target, GET_PORT_INFO)) {
		link->edge.silent = true;
	} else if (target.hca != NONE) {
		seen->enforcing = devices.edges[seen->edge].enforcing;
		link->enforced = seen->enforcing ? ENFORCE_BOTH : 0;
	}
}

void links_read_enforcement(struct engine *engine, struct link_tables *const *links, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!links[i]->cut_off && links[i]->enforceable)
			read_enforcement(server_with(engine), links[i]);
}

void links_enforce(struct engine *engine, struct link_tables *const *links, size_t count)
{
	struct server *server = server_with(engine);

	for (size_t i = 0; i < count; i++) {
		struct target target;

		if (links[i]->cut_off || links[i]->enforced == links[i]->enforceable)
			continue;
		target = target_of(server, links[i], true);
		if (target.hca != NONE && send(&target, SET_PORT_INFO))
			devices.edges[sighting_of(server, links[i])->edge].enforcing = true;
		read_enforcement(server, links[i]);
	}
}

static void program_now(struct server *server, enum program_step step,
			struct link_tables *const *links, size_t count)
{
	for (int try = 0; try < TRIES; try++) {
		write_links(server, links, count);
		if (!read_links(server, links, count))
			break;
	}
	if (step == PROGRAM_GRANT)
		links_enforce(&server->process.engine, links, count);
}

/* A failure may come after any of the writes, and nothing is read back. */
static bool fails(struct server *server, struct link_tables *const *links, size_t count)
{
	if (!chance(server->program_failures))
		return false;
	write_links(server, links, (size_t)draw((int)count + 1));
	trace("  m%d's program() fails", server->index);
	tally("program", "failed");
	return true;
}

enum program_result links_program(struct engine *engine, enum program_step step,
				  struct link_tables *const *links, size_t count)
{
	struct server *server = server_with(engine);

	must(!server->process.programming.pending, "run two program() at once");
	if (server->resumable && fails(server, links, count))
		return PROGRAM_FAILED;
	if (server->resumable && (server->program_hangs || chance(80))) {
		server->process.programming = (struct programming){ true, step, links, count, 0 };
		tally("program", "pending");
		return PROGRAM_PENDING;
	}
	program_now(server, step, links, count);
	tally("program", "done at once");
	return PROGRAM_DONE;
}

enum program_result links_go_on(struct server *server)
{
	struct programming *work = &server->process.programming;
	size_t count = work->count - work->done;

	if (server->program_hangs)
		return PROGRAM_PENDING;
	if (fails(server, work->links + work->done, count)) {
		work->pending = false;
		return PROGRAM_FAILED;
	}
	if (chance(30))
		count = (size_t)draw((int)count + 1);
	program_now(server, work->step, work->links + work->done, count);
	work->done += count;
	work->pending = work->done < work->count;
	return work->pending ? PROGRAM_PENDING : PROGRAM_DONE;
}
