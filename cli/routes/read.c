/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads LFTs and SL2VL tables from the switches. */
#include <stdlib.h>
#include <string.h>

#include "cli/live/discover.h"
#include "cli/routes/routes.h"
#include "lib/base/text.h"

#define LIDS_PER_BLOCK 64
#define BLOCKS ((MAX_UNICAST_LID + 1) / LIDS_PER_BLOCK)
#define BATCH 4096

struct reader {
	struct cli *cli;
	struct live *live;
	struct forwarding *forwarding;
	bool wanted[BLOCKS];
	uint32_t size; /* enough for the wanted blocks */
	size_t count;
	struct smp gets[BATCH];
};

static void want(struct reader *reader, const struct fabric_port *port)
{
	uint32_t end = port->lid + (1U << (port->lmc & 7));

	for (uint32_t lid = port->lid; lid && lid < end && lid <= MAX_UNICAST_LID; lid++) {
		reader->wanted[lid / LIDS_PER_BLOCK] = true;
		if (lid >= reader->size)
			reader->size = (lid / LIDS_PER_BLOCK + 1) * LIDS_PER_BLOCK;
	}
}

static bool fail(struct reader *reader, const char *what, const struct fabric_node *node)
{
	char guid[GUID_TEXT_SIZE];

	cli_fail(reader->cli,
		 "cannot read the %s of switch %s (\"%s\"); if the fabric has an M_Key, give "
		 "--m-key-file, else try again once it has settled",
		 what, guid_format(guid, node->guid), node->description);
	return false;
}

static void store(struct reader *reader, const struct smp *get)
{
	struct forwarding *forwarding = reader->forwarding;
	uint32_t v = forwarding->graph->vertex_of[get->port->node->index];

	if (get->attribute == SMP_LFT) {
		memcpy(forwarding->tables[v].ports + (size_t)get->modifier * LIDS_PER_BLOCK,
		       get->data, LIDS_PER_BLOCK);
		return;
	}
	uint8_t *lanes =
		forwarding->lanes[forwarding->graph->vertices[v].link_at[get->port->number]];

	/* A switch with one data lane need not have the table, and then refuses: all is lane 0. */
	for (unsigned int sl = 0; !get->error && sl < SERVICE_LEVELS; sl++)
		lanes[sl] = sl2vl_lane(get->data, sl);
}

static bool flush(struct reader *reader)
{
	live_get_all(reader->live, reader->gets, reader->count, NULL);
	for (size_t i = 0; i < reader->count; i++) {
		const struct smp *get = &reader->gets[i];
		bool is_sl2vl = get->attribute == SMP_SL2VL;

		if (get->error && !(is_sl2vl && get->port->data_lanes <= 1))
			return fail(reader, is_sl2vl ? "SL-to-VL map" : "forwarding table",
				    get->port->node);
		store(reader, get);
	}
	reader->count = 0;
	return true;
}

static bool ask(struct reader *reader, const struct fabric_port *port, enum smp_attribute attribute,
		uint32_t modifier)
{
	reader->gets[reader->count++] =
		discovery_get(live_discovery(reader->live), port, attribute, modifier);
	return reader->count < BATCH || flush(reader);
}

static bool read_switch(struct reader *reader, uint32_t v)
{
	const struct graph *graph = reader->forwarding->graph;
	const struct vertex *vertex = &graph->vertices[v];
	struct forwarding_table *table = &reader->forwarding->tables[v];
	const struct switch_info *info =
		discovered_switch_info(live_discovery(reader->live), vertex->node);

	if (!info)
		return fail(reader, "SwitchInfo", vertex->node);
	/* A switch drops whatever is above its top, whatever the table says. */
	table->size = info->lft_top + 1U;
	if (table->size > reader->size)
		table->size = reader->size;
	table->ports = arena_alloc(graph->arena, reader->size + 1);
	if (!table->ports)
		return diag_no_memory(&reader->cli->diags) == 0;
	for (uint32_t block = 0; block * LIDS_PER_BLOCK < table->size; block++)
		if (reader->wanted[block] && !ask(reader, vertex->node->ports, SMP_LFT, block))
			return false;
	/*
	 * There is an SL2VL table for each pair of ports. Policing changes only those for packets
	 * from a host, so a link's own port stands for all that it takes in.
	 */
	for (uint32_t l = vertex->first_link; l < vertex->end_link; l++) {
		uint32_t port = graph->links[l].port;

		if (!ask(reader, &vertex->node->ports[port], SMP_SL2VL, sl2vl_modifier(port, port)))
			return false;
	}
	return true;
}

bool read_forwarding(struct cli *cli, struct live *live, const struct route_ends *only,
		     struct forwarding *forwarding)
{
	const struct graph *graph = forwarding->graph;
	struct reader *reader = arena_alloc(graph->arena, sizeof(*reader));
	struct fabric_port **ports = only ? only->items : graph->fabric->endports;
	size_t count = only ? only->count : graph->fabric->endport_count;
	bool ok = true;

	forwarding->tables = arena_array(graph->arena, graph->count, sizeof(*forwarding->tables));
	forwarding->lanes =
		arena_array(graph->arena, graph->link_count, sizeof(*forwarding->lanes));
	if (!reader || !forwarding->tables || !forwarding->lanes)
		return diag_no_memory(&cli->diags) == 0;
	cli_warn_of_blind_ports(cli, live);
	reader->cli = cli;
	reader->live = live;
	reader->forwarding = forwarding;
	for (size_t i = 0; i < count; i++)
		want(reader, ports[i]);
	for (uint32_t v = 0; ok && v < graph->count; v++) {
		cli_progress("reading switches", v, graph->count);
		ok = read_switch(reader, v);
	}
	ok = ok && flush(reader);
	cli_progress("reading switches", graph->count, graph->count);
	return ok;
}
